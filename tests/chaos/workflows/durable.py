from marks import EXECUTION, finish, mark, work

from aurora_workflows import context, parallel, sleep, start, state, task, wait_for_signal, workflow


@task
def step(number):
    work(0.1)
    return EXECUTION


def settled(name, value):
    """Every replay must get the same."""
    mark(f"settled-{name}", value)


@workflow
def main(ticket: int = 0, seconds: float = 0):
    mark("begin")
    settled("first", step(0))
    settled("branches", "".join(parallel(step.call(number) for number in (1, 2, 3))))
    assert state.compare_and_set(f"run {context.run_id}", None, 1)
    child = start("child", parent=context.run_id)
    settled("child", child.id)
    mark("waits")
    sleep(seconds)
    settled("result", child.result())
    settled("signal", wait_for_signal("hello"))
    settled("last", step(4))
    return finish()
