import os

from marks import finish, mark, work

from aurora_workflows import workflow


@workflow
def main(ticket: int, seconds: float):
    mark("begin")
    if not os.fork():
        os.setsid()
        if not os.fork():
            work(600)
        os._exit(0)
    work(seconds)
    return finish()
