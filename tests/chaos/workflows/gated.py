import os

from marks import finish, mark, work

from aurora_workflows import context, workflow


@workflow
def main(gate: str):
    mark("begin")
    while not os.path.exists(f"{gate}-{context.attempt}"):
        work(0.02)
    return finish()
