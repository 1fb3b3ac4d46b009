"""The demo's pipeline: a nightly batch that fails, is corrected, and is continued."""

import shutil
import sys
from collections.abc import Generator, Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

from aurora_hosting.cli.demo.checks import check
from aurora_hosting.cli.demo.events import Command, DemoEvent, Heading, OutputLine, Steps
from aurora_hosting.cli.demo.sandbox import Sandbox
from aurora_hosting.common.examples import EXAMPLES
from aurora_hosting.insight.step_models import PipelineStep
from aurora_hosting.models import Run, Status

NAME = "nightly_batch"
EARLIER_DAYS = 5


def repair_batch(sandbox: Sandbox) -> Iterator[DemoEvent]:
    client = sandbox.client
    yield Heading("Run a pipeline of ordinary scripts")
    yield "Its script report.py has a typing mistake."
    yield Command(["publish", NAME])
    _publish(sandbox, with_mistake=True)
    day = datetime.now(UTC).date() - timedelta(days=1)
    yield Command(["start", NAME, "--day", str(day)])
    failed = client.submit(NAME, day=day)
    before = yield from _follow(sandbox, failed)
    unfinished = {name: s.status for name, s in before.items() if s.status != Status.COMPLETED}
    yield check(
        unfinished == {"report": Status.ERROR, "deliver": "Blocked"},
        "The step report failed, and stopped only the step that needs it.",
    )
    nodes = {node.name: node.tags for node in client.nodes()}
    archive_node = before["archive"].node or ""
    yield check(
        "storage" in nodes[archive_node],
        f'The step archive ran on {archive_node}, which has its tag "storage".',
    )

    yield Heading("Correct the script, and continue the run")
    yield Command(["publish", NAME])
    _publish(sandbox, with_mistake=False)
    yield Command(["continue", str(failed.id)])
    repaired = client.continue_run(failed)
    after = yield from _follow(sandbox, repaired)
    kept = {name for name, step in after.items() if step.kept}
    yield check(
        all(step.status == Status.COMPLETED for step in after.values())
        and kept == before.keys() - unfinished.keys(),
        f"Run {repaired.id} completed, and did not repeat the {len(kept)} finished steps.",
    )


def add_days(sandbox: Sandbox) -> None:
    """Leave a failed run for today that the user can continue, and backfill some earlier days."""
    client = sandbox.client
    _publish(sandbox, with_mistake=True)
    failed = client.submit(NAME)
    sandbox.until("the batch to begin", lambda: client.run(failed).started_at)  # It keeps its code.
    _publish(sandbox, with_mistake=False)
    last = failed.day - timedelta(days=2)  # `repair_batch` has run for yesterday.
    client.backfill(NAME, last - timedelta(days=EARLIER_DAYS - 1), last)


def _publish(sandbox: Sandbox, *, with_mistake: bool) -> None:
    folder = shutil.copytree(EXAMPLES / NAME, sandbox.folder / NAME, dirs_exist_ok=True)
    if sys.platform == "win32":
        _replace(folder / "pipeline.toml", 'run = "rates.sh"', 'run = "rates.cmd"')
    if with_mistake:
        _replace(folder / "report.py", "revenue.items()", "revenue.itmes()")
    sandbox.client.publish(folder, timezone="UTC")


def _replace(file: Path, old: str, new: str) -> None:
    file.write_text(file.read_text(encoding="utf-8").replace(old, new), encoding="utf-8")


def _follow(sandbox: Sandbox, run: Run) -> Generator[DemoEvent, None, dict[str, PipelineStep]]:
    """Wait for the run's end. Yield what its scripts printed, and return its steps by name."""
    client = sandbox.client
    sandbox.until(f"run {run.id} of {NAME}", lambda: client.run(run).ended)
    steps = {step.name: step for step in client.insight.run(run.id).steps}
    for line in client.logs(run):
        step = steps.get((line.step or "").partition(" ")[0])
        if step and step.kind == "run" and not step.kept and line.source == "stdout":
            yield OutputLine(step.name, line.line)
    yield from (OutputLine(step.name, step.error) for step in steps.values() if step.error)
    yield Steps(list(steps.values()))
    return steps
