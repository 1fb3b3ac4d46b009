"""`aurora run`: one attempt of a bundle, in a node's kind of process, with no node or database."""

import json
import math
import os
import shutil
import tempfile
import uuid
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

from aurora_config.keys import without_settings
from aurora_hosting.bundles.archive import extract
from aurora_hosting.bundles.build import build
from aurora_hosting.bundles.manifest import Manifest
from aurora_hosting.models import Run, Status
from aurora_hosting.node.timing import KILL_GRACE
from aurora_hosting.options.layers import Layer, check_layer, lay_over, options_of
from aurora_hosting.parameters import check_parameters
from aurora_hosting.supervisor import clock
from aurora_hosting.supervisor.handle import Supervisor
from aurora_hosting.supervisor.messages import Ended, Event, Launch, Outcome, Output

OnLine = Callable[[str, str], None]  # gets the line's source and its text

_STATUSES = {Outcome.COMPLETED: Status.COMPLETED, Outcome.KILLED: Status.CANCELLED}


def run_here(
    path: Path,
    on_line: OnLine,
    *,
    entry: str | None = None,
    include: Sequence[str] = (),
    **options: Any,
) -> Run:
    """The run has the id 0, and a folder only if it wrote files there. Ctrl+C cancels it."""
    flags = check_layer(options)
    if flags.get("workdir"):  # as typed here, not as a node would read it
        flags["workdir"] = os.path.abspath(os.path.expanduser(flags["workdir"]))
    folder, unpacked = Path(tempfile.mkdtemp(prefix="aurora-run-")), None
    try:
        with tempfile.TemporaryDirectory(prefix="aurora-") as scratch:
            bundle = build(path, Path(scratch, "bundle.awfc"), entry=entry, include=include)
            launch = _launch_of(extract(bundle.path, folder), flags, folder)
        unpacked = _stamps(folder)
        run = _run_of(launch, _execute(launch, on_line))
    finally:
        has_written = unpacked is not None and not _stamps(folder) <= unpacked
        if not has_written:
            shutil.rmtree(folder, ignore_errors=True)
    return replace(run, folder=str(folder)) if has_written else run


def _launch_of(manifest: Manifest, flags: Layer, folder: Path) -> Launch:
    schema = manifest.parameters
    given = check_parameters(schema, flags.get("parameters", {}), partial=True)
    layer = lay_over(check_layer(manifest.options), {**flags, "parameters": given})
    options, key = options_of(layer, "UTC"), f"local-{uuid.uuid4().hex}"
    return Launch(
        claim=(0, 1),
        workflow=manifest.name,
        attempt=1,
        due_at=datetime.now(UTC).isoformat(),
        idempotency_key=key,
        folder=str(folder),
        workdir=str(folder / os.path.expanduser(options.workdir or "")),
        entry=manifest.entry,
        function=manifest.function,
        parameters=json.dumps(check_parameters(schema, layer["parameters"])),
        arguments=tuple(options.args),
        environment=options.env,
        lock=key,
        timeout=options.timeout,
        memory=options.memory,
        freeze_after=math.inf,  # no other node could take it over
    )


def _execute(launch: Launch, on_line: OnLine) -> Ended:
    batches: SimpleQueue[list[Event]] = SimpleQueue()
    with closing(Supervisor(batches.put, without_settings(os.environ))) as supervisor:
        supervisor.touch(clock.now())
        supervisor.launch([launch])
        relay = _Relay(batches, on_line)
        try:
            return relay.until_end()
        except KeyboardInterrupt:
            supervisor.kill(launch.claim, KILL_GRACE)
            return relay.until_end()


class _Relay:
    def __init__(self, batches: SimpleQueue[list[Event]], on_line: OnLine) -> None:
        self._batches = batches
        self._on_line = on_line
        self._events: deque[Event] = deque()  # kept over a Ctrl+C, since the end may be among them
        self._last_number = 0

    def until_end(self) -> Ended:
        while True:
            while not self._events:
                with suppress(Empty):  # on Windows, Ctrl+C cannot break a wait with no timeout
                    self._events += self._batches.get(timeout=0.2)
            if isinstance(event := self._events.popleft(), Ended):
                return event
            for line in event.lines if isinstance(event, Output) else ():
                if missing := line.number - self._last_number - 1:
                    self._on_line("system", f"[{missing:,} lines left out]")
                self._on_line(line.source, line.text)
                self._last_number = line.number


def _stamps(folder: Path) -> set[tuple[Path, int, int]]:
    files = (p for p in folder.rglob("*") if not p.is_dir() and p.parent.name != "__pycache__")
    return {(file, file.lstat().st_size, file.lstat().st_mtime_ns) for file in files}


def _run_of(launch: Launch, end: Ended) -> Run:
    began = datetime.fromisoformat(launch.due_at)
    return Run(
        id=0,
        workflow=launch.workflow,
        workflow_id=0,
        version=0,
        status=_STATUSES.get(end.outcome, Status.ERROR),
        attempt=launch.attempt,
        node=None,
        node_id=None,
        title=None,
        parameters=json.loads(launch.parameters),
        arguments=list(launch.arguments),
        result=json.loads(end.result or "null"),
        exit_code=end.exit_code,
        error=end.error,
        traceback=end.traceback,
        folder=None,
        retry_of=None,
        parent_id=None,
        due_at=began,
        ready_at=None,
        created_at=began,
        started_at=began,
        finished_at=datetime.now(UTC),
    )
