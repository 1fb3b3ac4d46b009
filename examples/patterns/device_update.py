"""One workflow for many devices: up to 50 runs at once, and never two for the same device.

fleet_update.py starts them. So does Client().start_many("device_update", [...]).
"""

from aurora_workflows import actions, workflow


@workflow(title="Update {device}", concurrency=50, retries=3, timeout="10m")
def device_update(device: str, version: str) -> str:
    """`device` is the address of its API, such as https://pump-4.example.com."""
    if actions.http("GET", f"{device}/firmware").json()["version"] == version:
        return "current"
    actions.http("PUT", f"{device}/firmware", json={"version": version})
    return "updated"
