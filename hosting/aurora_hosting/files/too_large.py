"""Tells people about files that do not fit into `--keep-limit`."""

from collections.abc import Mapping
from contextlib import suppress

from aurora_hosting.errors import AuroraError
from aurora_hosting.files.choices import listed
from aurora_hosting.files.keeping import Revision
from aurora_hosting.files.starting_files import only_there
from aurora_hosting.store.cluster import duty_problems
from aurora_hosting.store.cluster.duty_problems import DutyProblem
from aurora_hosting.store.files import own
from aurora_hosting.store.files.entries import Entry, FileKind
from aurora_hosting.store.files.kept import KeptSet
from aurora_hosting.store.runs.attempts import Assignment
from aurora_hosting.store.sql.database import Database
from aurora_hosting.store.sql.statements import ConflictError, Query

_UNFIT = (FileKind.LARGE, FileKind.OUTGROWN)


def limit_notes(run: Assignment, revision: Revision) -> list[str]:
    paths = [path for path, entry in revision.entries.items() if entry.kind in _UNFIT]
    return [f"{_no_room(run, paths)} Only this node has that."] if paths else []


def has_room_now(run: Assignment, files: KeptSet, present: Mapping[str, Entry]) -> bool:
    """Return whether one of the `present` files could be stored, as after a higher limit."""
    entries = [file.entry for file in files.files.values()]
    room = run.options.keep_limit - sum(e.size for e in entries if e.kind == FileKind.STORED)
    return any(e.kind in _UNFIT and e.size <= room and e == present.get(e.path) for e in entries)


def guard_unseen(run: Assignment, lacking: list[Entry], changed: dict[str, Entry]) -> list[Query]:
    """Refuse, or show as a conflict, a small file in place of a large one that the run lacked.

    A download that was repeated has about its old size. A history that began again is far smaller.
    """
    replaced = [
        old
        for old in lacking
        if old.kind == FileKind.LARGE and old.path in changed
        if changed[old.path].size < old.size / 2
    ]
    if not replaced:
        return []
    cause = f"The run started without {only_there(replaced)}, and wrote a much smaller copy"
    if run.options.concurrency != 1:  # Its runs are spread over the nodes, so this is no outage.
        return [own.conflict_query(run.id, f"{cause}, which is kept. Raise --keep-limit.")]
    raise AuroraError(
        f"{cause}. That would lose data. Run it on that node and raise --keep-limit, or go on "
        "without the file: `aurora files delete`."
    )


def report_outgrown(database: Database, run: Assignment, before: KeptSet, after: KeptSet) -> None:
    """Note a problem, which raises one alert, for as long as a kept file no longer fits."""
    if (outgrown := _outgrown(after)) and not run.test_of:
        nodes = listed({after.files[path].entry.node or "" for path in outgrown})
        body = (
            f"{_no_room(run, outgrown)} The only copy is on the node {nodes}, and runs fail "
            "while that node is away. Raise the limit, or use `aurora files delete`."
        )
        subject = f"A kept file of {run.workflow} no longer fits"
        with suppress(ConflictError):  # Another node has just noted it.
            duty_problems.note(database, DutyProblem(_key(after), subject, body, run.workflow))
    clear_if_all_fit(database, before, after)


def clear_if_all_fit(database: Database, before: KeptSet, after: KeptSet) -> None:
    if _outgrown(before) and not _outgrown(after):
        duty_problems.clear(database, _key(after))


def _key(files: KeptSet) -> str:
    return f"kept files {files.workflow_id}"


def _outgrown(files: KeptSet) -> list[str]:
    return [path for path, file in files.files.items() if file.entry.kind == FileKind.OUTGROWN]


def _no_room(run: Assignment, paths: list[str]) -> str:
    size = run.options.keep_limit
    limit = f"{size / 2**20:g} MB" if size >= 2**20 else f"{size / 2**10:g} KB"
    return f"--keep-limit is {limit}, which leaves no room in the database for {listed(paths)}."
