"""One story, a cut link in mid-run, told with fencing and without each half of it."""

import pytest

from tests.chaos.checker import check
from tests.chaos.evidence import gather, read_marks
from tests.chaos.load import WORKFLOWS, Receipts
from tests.rigs.waiting import until


@pytest.mark.parametrize(
    ("sabotage", "breaches"),
    [
        ("", set()),
        ("never_freeze", {"attempts_do_not_overlap", "single_instances_do_not_overlap"}),
        ("accept_stale_claims", {"endings_are_true"}),
    ],
)
def test_the_checker_fails_only_where_fencing_is_removed(world, sabotage, breaches):
    def marks_of(attempt):
        return next((each for each in read_marks(world.marks) if each.attempt == attempt), None)

    client = world.client
    client.publish(WORKFLOWS / "gated.py", retries=1)
    run = client.start("gated", gate=str(world.folder / "gate"))
    cut_off = world.add_machine(sabotage)
    until(lambda: marks_of(1), 60)
    cut_off.relay.cut()
    if sabotage == "accept_stale_claims":
        (world.folder / "gate-1").touch()
        until(lambda: "end" in marks_of(1).events)
    world.add_machine()
    second = until(lambda: marks_of(2), 60)
    if sabotage == "never_freeze":
        until(lambda: marks_of(1).last > second.first)
    cut_off.relay.heal()
    if sabotage != "accept_stale_claims":
        until(lambda: "Killed it" in cut_off.node.output)
        (world.folder / "gate-2").touch()

    assert client.wait(run, timeout=60).status == "Completed"
    assert set(check(gather(world, Receipts({run.id: run})))) == breaches
