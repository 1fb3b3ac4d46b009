"""The parts of the demo. Each fact that it reports is read from the database or the disk."""

import hashlib
import time
import zipfile
from collections.abc import Generator, Iterator
from contextlib import suppress
from functools import partial
from typing import Any

from aurora_hosting.cli.demo.batch import repair_batch
from aurora_hosting.cli.demo.checks import check
from aurora_hosting.cli.demo.events import (
    Command,
    DemoEvent,
    Heading,
    Nodes,
    OutputLine,
    PassedCheck,
    Runs,
    SignInLink,
    Workflows,
)
from aurora_hosting.cli.demo.sandbox import LEASE_SECONDS, Sandbox
from aurora_hosting.common.examples import EXAMPLES
from aurora_hosting.errors import AuroraError
from aurora_hosting.models import Node, Run, Status
from aurora_hosting.parameters.typed_text import Text

NODE_TAGS = {"amber": "reporting", "birch": "storage", "cedar": "monitoring"}
DOCUMENTS = 8
REPEATS = 3

DemoEvents = Iterator[DemoEvent]


def run_demo(*, with_panel: bool) -> Generator[DemoEvent, None, None]:
    with Sandbox() as sandbox:
        for part in (_start_nodes, repair_batch, _publish, _retry, _repeat, _fail_over):
            yield from part(sandbox)
        if with_panel:
            yield from _show_panel(sandbox)
        yield Heading("Clean up")
    is_clean = not sandbox.survivors() and not sandbox.folder.exists()
    yield check(is_clean, "Every process has ended, and the temporary folder is gone.")


def _start_nodes(sandbox: Sandbox) -> DemoEvents:
    yield Heading("Start three nodes")
    yield f"They share nothing but {sandbox.client.database}"
    sandbox.client.upgrade()
    for name, tags in NODE_TAGS.items():
        sandbox.start_node(name, tags)
    sandbox.until("three nodes", lambda: len(sandbox.client.nodes()) == len(NODE_TAGS))
    master = sandbox.until("an election", lambda: _master(sandbox))
    nodes = sandbox.client.nodes()
    yield Nodes(nodes)
    masters = [node.name for node in nodes if node.role == "master"]
    yield check(masters == [master.name], f"They elected {master.name} as their master.")


def _publish(sandbox: Sandbox) -> DemoEvents:
    def publish(example: str, **options: Any) -> None:
        sandbox.client.publish(EXAMPLES / example, timezone="UTC", **options)

    yield Heading("Publish three more workflows into the database")
    documents = sandbox.folder / "documents"
    documents.mkdir()
    for number in range(1, DOCUMENTS + 1):
        (documents / f"invoice-{number}.txt").write_text(f"Invoice {number}\n" * 1000 * number)
    here = str(sandbox.folder)
    publish("folder_backup.py", workdir=here, retry_delay="1s")
    publish("checksums.py", workdir=here)
    publish("disk_space.py", tags="monitoring", retries=3, args=["--least-free-mb", "1"])
    yield Workflows(sandbox.client.workflows())


def _retry(sandbox: Sandbox) -> DemoEvents:
    yield Heading("A run that fails is retried")
    yield "The backup's drive is not there yet."
    run = yield from _start(sandbox, "folder_backup", source="documents", destination="drive")
    failure = sandbox.until("the backup to fail", lambda: sandbox.client.attempts(run))[0]
    yield OutputLine(failure.node or "", failure.error or "")
    (sandbox.folder / "drive").mkdir()
    yield "Now it is. Nobody starts the run again."
    run = yield from _finish(sandbox, run, after=failure.attempt)
    with zipfile.ZipFile(sandbox.folder / run.result) as archive:
        saved = len(archive.namelist())
    yield check(
        run.attempt > failure.attempt and saved == DOCUMENTS,
        f"Attempt {run.attempt} of run {run.id} completed, and its archive holds {saved} files.",
    )
    yield _check_routing(sandbox, run)


def _repeat(sandbox: Sandbox) -> DemoEvents:
    def completed(skip: int = 0) -> list[Run]:
        return sandbox.client.runs("disk_space", status=Status.COMPLETED)[::-1][skip:]

    yield Heading("A repeating workflow is queued again after each run")
    workflow = sandbox.client.set("disk_space", repeat="1s")
    yield f"{workflow.name} is a plain script. Its schedule is now: {workflow.schedule}"
    for number in range(REPEATS):
        run = sandbox.until("a repeat", partial(completed, number))[0]
        for line in sandbox.client.logs(run):
            yield OutputLine(run.node or "", f"run {run.id}: {line.line}")
    sandbox.client.stop(workflow.name)
    runs = completed()
    yield check(len(runs) >= REPEATS, f"It ran {len(runs)} times, and was never started by hand.")
    yield _check_routing(sandbox, runs[-1])


def _fail_over(sandbox: Sandbox) -> DemoEvents:
    client = sandbox.client
    yield Heading("Kill the master in the middle of a run")
    run = yield from _start(sandbox, "checksums", folder="documents", pause="600ms")
    sandbox.until("the run's first lines", lambda: list(client.logs(run))[1:])
    old = sandbox.until("a master", lambda: _master(sandbox))
    run = client.run(run)
    sandbox.kill_node(old.name)
    killed_at = time.monotonic()
    yield from (OutputLine(run.node or "", line.line) for line in client.logs(run))
    yield check(
        (run.status, run.node) == (Status.RUNNING, old.name),
        f"Killed the master {old.name} (pid {old.pid}) while it was running run {run.id}.",
    )
    yield f"The others wait for its lease of {LEASE_SECONDS} s to run out..."
    new = sandbox.until("a takeover", lambda: _master(sandbox, other_than=old.name))
    yield PassedCheck(f"{new.name} took over as master after {time.monotonic() - killed_at:.1f} s.")
    lost = sandbox.until("the run to be given up", lambda: client.attempts(run))[-1]
    run = yield from _finish(sandbox, run, after=lost.attempt)
    yield check(
        lost.node == old.name != run.node and _checksums_are_right(sandbox, run),
        f"Run {run.id} completed on {run.node}, and all {DOCUMENTS} checksums are right.",
    )
    yield ""
    yield Nodes(client.nodes())
    yield ""
    yield Runs(client.runs()[::-1])


def _show_panel(sandbox: Sandbox) -> DemoEvents:
    from aurora_hosting.cli.demo.panel_extras import (  # The server is slow to import.
        serving_panel,
        start_more_workflows,
    )

    yield Heading("Look around in the panel")
    for node in sandbox.client.nodes():
        if node.state == "lost":
            sandbox.start_node(node.name, NODE_TAGS[node.name])
    start_more_workflows(sandbox)
    with serving_panel(sandbox) as link, suppress(KeyboardInterrupt):
        yield "The cluster keeps running, with a pipeline to continue and a run to approve."
        yield "This link signs one browser in. Ctrl+C ends the demo."
        yield SignInLink(link)
        while True:
            time.sleep(0.2)


def _master(sandbox: Sandbox, other_than: str | None = None) -> Node | None:
    nodes = sandbox.client.nodes()
    return next((n for n in nodes if n.role == "master" and n.name != other_than), None)


def _start(sandbox: Sandbox, name: str, **parameters: str) -> Generator[DemoEvent, None, Run]:
    flags = [word for pair in parameters.items() for word in ("-p", "=".join(pair))]
    yield Command(["start", name, *flags])
    return sandbox.client.submit(name, {key: Text(value) for key, value in parameters.items()})


def _finish(sandbox: Sandbox, run: Run, after: int = 0) -> Generator[DemoEvent, None, Run]:
    """Yield the output of the attempts after attempt `after`, and return the completed run."""
    client, shown = sandbox.client, 0

    def progress() -> tuple[Run, list[str]] | None:
        before = client.run(run)
        lines = [line.line for line in client.logs(run) if line.attempt > after][shown:]
        # The run counts as ended only if it ended before the lines were read, so no line is lost.
        is_steady = client.run(run) == before
        return (before, lines) if is_steady and (lines or before.ended) else None

    while not run.ended:
        run, lines = sandbox.until(f"run {run.id} of {run.workflow}", progress)
        shown += len(lines)
        yield from (OutputLine(run.node or "", line) for line in lines)
    if run.status != Status.COMPLETED:
        raise AuroraError(f"The demo failed: {run.workflow} ended {run.status}. {run.error}")
    return run


def _checksums_are_right(sandbox: Sandbox, run: Run) -> bool:
    expected = [
        f"{hashlib.sha256(file.read_bytes()).hexdigest()}  {file.name}"
        for file in sorted((sandbox.folder / "documents").iterdir())
    ]
    listing: str = (sandbox.folder / run.result).read_text(encoding="utf-8")
    return listing.splitlines() == expected


def _check_routing(sandbox: Sandbox, run: Run) -> PassedCheck:
    tags = sandbox.client.workflow(run.workflow).tags
    fitting = [node.name for node in sandbox.client.nodes() if set(tags) <= set(node.tags)]
    fact = f'It ran on {run.node}, the only node with the tag "{";".join(tags)}".'
    return check(fitting == [run.node], fact)
