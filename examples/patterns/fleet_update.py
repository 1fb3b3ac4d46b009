"""Starts a child run of device_update.py for each device, and gathers how they went.

aurora publish examples/patterns/device_update.py
aurora publish examples/patterns/fleet_update.py
aurora start fleet_update -p version=2.1 -p 'devices=["https://pump-4.example.com"]'
"""

from aurora_workflows import ChildError, progress, start, workflow


@workflow(retries=3)
def fleet_update(devices: list[str], version: str) -> dict[str, str]:
    children = {each: start("device_update", device=each, version=version) for each in devices}
    outcomes: dict[str, str] = {}
    for device, child in children.items():
        progress(len(outcomes) / len(children), device)
        try:
            outcomes[device] = child.result()
        except ChildError:
            outcomes[device] = "failed"
    return outcomes
