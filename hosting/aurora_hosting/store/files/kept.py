"""Reads and changes a workflow's kept files. Each change replaces one revision of the whole set."""

import json
import time
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from sqlalchemy import ClauseElement, Select, delete, func, insert, literal, select, update

from aurora_hosting.store.files.entries import (
    HELD,
    Entry,
    FileKind,
    entry_row,
    given_entries,
    key_rows,
)
from aurora_hosting.store.sql.database import Database
from aurora_hosting.store.sql.rows import returns, select_row
from aurora_hosting.store.sql.statements import Kind, Query, Terms, guard, statement
from aurora_hosting.store.workflows.definitions import has_name_key
from aurora_schema.tables import kept_files, workflows
from aurora_workflows._protocol.batches import batches

PERSON = 0  # This stands for a run's id among the writers, if a person made the change.
MOST_WRITERS = 20
ROWS_PER_STATEMENT = 1000


class KeptFile(NamedTuple):
    entry: Entry
    changed_at: int
    writers: list[list[int]]  # the revision and the run of each recent change, oldest first


class KeptSet(NamedTuple):
    workflow_id: int
    revision: int  # 0 until the first change
    files: Mapping[str, KeptFile]

    def entry(self, path: str) -> Entry | None:
        file = self.files.get(path)
        return file.entry if file and file.entry.kind != FileKind.GONE else None

    def after(self, changes: Sequence[Entry], writer: int, forget: Sequence[str] = ()) -> "KeptSet":
        """Return the next revision, with these changes and without the rows in `forget`."""
        # With the time in it, a revision is not given out again after a backup was restored.
        now = time.time_ns() // 1000
        revision, files = max(self.revision + 1, now), dict(self.files)
        for path in forget:
            files.pop(path, None)
        for entry in changes:
            earlier = self.files[entry.path].writers if entry.path in self.files else []
            writers = [one for one in earlier if one[1] != writer][1 - MOST_WRITERS :]
            files[entry.path] = KeptFile(entry, now, [*writers, [revision, writer]])
        return KeptSet(self.workflow_id, revision, files)

    def holder(self, *, is_serial: bool) -> str | None:
        """Return the node to which the workflow's runs should go, because a file is only there.

        Runs that overlap are spread over the nodes, unless they cannot do without that file.
        """
        kinds = HELD if is_serial else (FileKind.OUTGROWN,)
        held = [file for file in self.files.values() if file.entry.kind in kinds]
        best = max(
            held, key=lambda f: (f.entry.kind == FileKind.OUTGROWN, f.changed_at), default=None
        )
        return best.entry.node if best else None


@statement
def _revision(terms: Terms) -> ClauseElement:
    of_workflow = workflows.c.id == terms.integer("workflow")
    return select(func.coalesce(workflows.c.files_revision, 0)).where(of_workflow)


@statement
def _holder(terms: Terms) -> ClauseElement:
    return select(workflows.c.files_node).where(workflows.c.id == terms.integer("workflow"))


@returns(KeptFile, entry=returns(Entry, kind=FileKind), writers=json.loads)
def _files(terms: Terms) -> Select[Any]:
    found = select_row(KeptFile, kept_files, entry=select_row(Entry, kept_files))
    return found.where(kept_files.c.workflow_id == terms.integer("workflow"))


@guard
def _advance(terms: Terms) -> ClauseElement:
    is_unchanged = func.coalesce(workflows.c.files_revision, 0) == terms.integer("seen")
    return (
        update(workflows)
        .where(workflows.c.id == terms.integer("workflow"), is_unchanged)
        .values(files_revision=terms.integer("revision"), files_node=terms.text("holder"))
    )


@statement
def _delete(terms: Terms) -> ClauseElement:
    is_given = kept_files.c.path_key.in_(select(terms.rows(path_key=Kind.DIGEST)))
    return delete(kept_files).where(kept_files.c.workflow_id == terms.integer("workflow"), is_given)


@statement
def _insert(terms: Terms) -> ClauseElement:
    given = given_entries(terms, writers=Kind.TEXT)
    source = select(terms.integer("workflow"), terms.now, *given.c)
    return insert(kept_files).from_select(["workflow_id", "changed_at", *given.c.keys()], source)


@statement
def _insert_copies(terms: Terms) -> ClauseElement:
    given = given_entries(terms)
    source = select(workflows.c.id, terms.now, literal("[]"), *given.c).where(has_name_key(terms))
    columns = ["workflow_id", "changed_at", "writers", *given.c.keys()]
    return insert(kept_files).from_select(columns, source)


@statement
def _begin_copy(terms: Terms) -> ClauseElement:
    copy = update(workflows).where(has_name_key(terms))
    return copy.values(files_revision=terms.integer("revision"), files_node=terms.text("holder"))


def read(database: Database, workflow_id: int) -> KeptSet:
    """Return one whole revision of the set. A deleted workflow has an empty set."""
    while True:
        revision = _revision(workflow=workflow_id)
        results = database.read(revision, _files(workflow=workflow_id), revision)
        if not results[0]:
            return KeptSet(workflow_id, 0, {})
        if results[0] == results[2]:
            files = {file.entry.path: file for file in results.of(_files)}
            return KeptSet(workflow_id, results[0][0][0], files)


def holder_of(database: Database, workflow_id: int) -> str | None:
    """Return the node to which the workflow's runs go, because of a file that is only there."""
    return next((name for (name,) in database.read(_holder(workflow=workflow_id))[0]), None)


def copy_queries(files: KeptSet, name_key: str) -> list[Query]:
    """Return the writes that give these files to the hidden workflow of a test.

    Both share the stored contents. Logs stay behind, because runs append to the node's one copy.
    """
    left_out = (FileKind.GONE, FileKind.LOG)
    rows = [entry_row(one.entry) for one in files.files.values() if one.entry.kind not in left_out]
    holder = files.holder(is_serial=True)
    return [
        _begin_copy(name_key=name_key, revision=files.revision, holder=holder),
        *(_insert_copies(name_key=name_key, rows=one) for one in batches(rows, ROWS_PER_STATEMENT)),
    ]


def save_queries(seen: KeptSet, new: KeptSet, *, is_serial: bool) -> list[Query]:
    """Return the writes that turn `seen` into `new`, which is a result of `seen.after`.

    They raise ConflictError if the set has changed since it was read, or its workflow is deleted.
    `is_serial` says whether the workflow's concurrency is 1.
    """
    workflow, holder = seen.workflow_id, new.holder(is_serial=is_serial)
    outdated = [path for path, file in seen.files.items() if new.files.get(path) is not file]
    added = [
        entry_row(file.entry, json.dumps(file.writers))
        for path, file in new.files.items()
        if seen.files.get(path) is not file
    ]
    return [
        _advance(workflow=workflow, seen=seen.revision, revision=new.revision, holder=holder),
        *(
            _delete(workflow=workflow, rows=some)
            for some in batches(key_rows(outdated), ROWS_PER_STATEMENT)
        ),
        *(_insert(workflow=workflow, rows=some) for some in batches(added, ROWS_PER_STATEMENT)),
    ]
