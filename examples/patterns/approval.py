"""A long-lived approval: reminds every week, and gives up after three. It waits with no process.

aurora run examples/patterns/approval.py -p request=17 --signal 'decision={"approved": true}'
aurora signal "Request 17" decision '{"approved": true}'
"""

from aurora_workflows import task, wait_for_signal, workflow


@task(retries=3)
def notify(text: str) -> None:
    print(text)  # or actions.send_mail


@workflow(title="Request {request}", concurrency=0, retries=3)
def approval(request: int) -> str:
    for week in (1, 2, 3):
        notify(f"Request {request} needs a decision (week {week} of 3).")
        try:
            decision = wait_for_signal("decision", timeout="1w")
        except TimeoutError:
            continue
        return "approved" if decision["approved"] else "rejected"
    notify(f"Request {request} has expired.")
    return "expired"
