from marks import finish, mark, work

from aurora_workflows import WorkflowError, context, send_signal, workflow


@workflow
def main(parent: int):
    mark("begin")
    work(0.4)
    try:
        send_signal(parent, "hello", context.run_id)
    except WorkflowError as error:  # it has run out of retries
        if "already ended" not in str(error):
            raise AssertionError from error
    return finish()
