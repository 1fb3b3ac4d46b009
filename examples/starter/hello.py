"""A first workflow. Try it with: aurora run hello.py -p name=Ada"""

from aurora_workflows import context, workflow


# To run it every working day at six, add: cron="0 6 * * MON-FRI"
@workflow(retries=3)
def hello(name: str = "world") -> str:
    """What it prints becomes the run's log, and what it returns the run's result."""
    print(f"This is attempt {context.attempt} of run {context.run_id}.")
    return f"Hello, {name}!"
