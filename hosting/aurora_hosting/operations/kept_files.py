"""Reads and changes, from outside a run, the files that a workflow keeps."""

import hashlib
import io
import os
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import IO, TYPE_CHECKING

from aurora_config.settings import Settings
from aurora_hosting.bundles.archive import read_manifest
from aurora_hosting.bundles.manifest import FileEntry, Manifest
from aurora_hosting.common.instants import to_datetime
from aurora_hosting.common.messages import nearest, some_of
from aurora_hosting.errors import AuroraError, InputError, NotFoundError
from aurora_hosting.files.put_checks import check_put, relative_path
from aurora_hosting.files.rules import is_kept
from aurora_hosting.files.too_large import clear_if_all_fit
from aurora_hosting.models import Run
from aurora_hosting.operations.lookup import find_run, find_workflow
from aurora_hosting.store.access.audit import recorded
from aurora_hosting.store.files import chunks, kept, own
from aurora_hosting.store.files.chunks import Content
from aurora_hosting.store.files.entries import Entry, FileKind
from aurora_hosting.store.files.kept import KeptSet
from aurora_hosting.store.sql.database import Database
from aurora_hosting.store.sql.statements import ConflictError
from aurora_hosting.store.workflows.bundles import StoredBundle
from aurora_hosting.store.workflows.definitions import WorkflowRecord

if TYPE_CHECKING:
    from aurora_hosting.files.contents import Contents

_UNLISTED = (FileKind.GONE, FileKind.FOLDER)


@dataclass(frozen=True)
class KeptFile:
    path: str
    size: int
    kind: str  # stored, link, deleted, or why it stays on a node: log, excluded, large, outgrown
    node: str | None  # the node that has it, if the database does not
    run_id: int | None  # the run that wrote it, or None after a put or a restore
    changed_at: datetime
    note: str | None  # why the database has no content for it


Files = list[KeptFile]
Paths = list[Path]
Texts = list[str]


class KeptFiles:
    def __init__(self, database: Database, settings: Settings) -> None:
        self._database = database
        self._settings = settings

    def list(self, name: str, path: str | None = None, *, run: Run | int | None = None) -> Files:
        """Return the kept files. `path` chooses one file, or those in one folder.

        `run` chooses the own files of that run instead, with its copies that lost a conflict.
        """
        files = self._read(find_workflow(self._database, name), run)
        return [_described(files, one.path) for one in _below(files, path) if _is_listed(one)]

    def limit(self, name: str) -> int:
        """Return how many bytes the workflow may keep in the database."""
        return find_workflow(self._database, name).options.keep_limit

    def get(self, name: str, path: str, *, run: Run | int | None = None) -> bytes:
        return b"".join(self.stream(name, path, run=run)[1])

    def stream(
        self, name: str, path: str, *, run: Run | int | None = None
    ) -> tuple[int, Iterator[bytes]]:
        """Return the size of a kept file, and its content in pieces."""
        workflow = find_workflow(self._database, name)
        files = self._read(workflow, run)
        wanted = _stored_form(files, path)
        if not (entry := files.entry(wanted)):
            raise self._missing(workflow, files, wanted)
        return entry.size, self._contents.read(_content_of(entry))

    def download(
        self,
        name: str,
        folder: str | PathLike[str],
        path: str | None = None,
        *,
        overwrite: bool = False,
        run: Run | int | None = None,
    ) -> Paths:
        """Write the stored files into a folder. Only `overwrite` lets it replace other content."""
        from aurora_hosting.files.downloads import download

        workflow = find_workflow(self._database, name)
        found = self._chosen(workflow, self._read(workflow, run), path)
        is_single = path and len(found) == 1
        stored = {e.path: _content_of(e) for e in found if e.kind == FileKind.STORED or is_single}
        return download(self._contents, stored, Path(folder), overwrite=overwrite)

    def put(self, name: str, path: str, content: bytes | IO[bytes]) -> KeptFile:
        """Store a kept file. `content` is its bytes, or a seekable file that is open for reading.

        Runs that start later get it. A run in progress that changes it too shows the conflict.
        """
        file = io.BytesIO(content) if isinstance(content, bytes) else content
        workflow, wanted = find_workflow(self._database, name), relative_path(path)
        manifest, start = self._manifest(workflow), file.tell()
        size = file.seek(0, os.SEEK_END) - start
        file.seek(start)

        def check(files: KeptSet) -> None:
            check_put(wanted, size, files, manifest, workflow.options)

        check(kept.read(self._database, workflow.id))
        self._contents.check_key()
        upload = self._contents.upload()
        stored = upload.add(file, most=size)
        chunks.save(self._database, upload.finish())
        new = Entry(wanted, FileKind.STORED, stored.size, content_key=stored.key)

        def change(files: KeptSet) -> Sequence[Entry]:
            check(files)
            old = files.entry(wanted)
            mode = old.mode if old and old.kind == FileKind.STORED else new.mode
            return [new._replace(mode=mode, modified_ns=time.time_ns())]

        _, after = self._change(workflow, "files.put", f"{wanted}, {size:,} bytes", change)
        return _described(after, wanted)

    def delete(self, name: str, path: str | None) -> Files:
        """Stop keeping a file, the files in a folder, or with None all files. Return them.

        The next run gets the bundled copy, if there is one.
        """
        workflow = find_workflow(self._database, name)

        def change(files: KeptSet) -> Sequence[Entry]:
            return [Entry(one.path, FileKind.GONE) for one in self._chosen(workflow, files, path)]

        before, _ = self._change(workflow, "files.delete", path or "all files", change)
        return [_described(before, one.path) for one in _below(before, path) if _is_listed(one)]

    def notices(self, name: str) -> Texts:
        """Return a warning if kept files differ from the current version's bundled copies."""
        workflow = find_workflow(self._database, name)
        if not (entries := _below(kept.read(self._database, workflow.id), None)):
            return []
        manifest = self._manifest(workflow)
        if differing := [
            one.path
            for one in entries
            if one.path in manifest.files
            and is_kept(one.path, workflow.options, manifest)
            and self._differs(one, manifest.files[one.path])
        ]:
            return [
                f"Runs get the kept copy of {some_of(differing)}, which differs from the bundled "
                f'one. To use the bundled copy: `aurora files delete "{workflow.name}" PATH`.'
            ]
        return []

    @cached_property
    def _contents(self) -> "Contents":
        # The imports are late because the cryptography package is large.
        from aurora_hosting.files.contents import Contents
        from aurora_hosting.secrets.keyring import Keyring

        return Contents(self._database, Keyring.of(self._settings))

    def _read(self, workflow: WorkflowRecord, run: Run | int | None) -> KeptSet:
        if run is None:
            return kept.read(self._database, workflow.id)
        found = find_run(self._database, run)
        if found.workflow != workflow.name:  # A test has the name, but another id.
            raise InputError(f"Run {found.id} is a run of {found.workflow}. Name that workflow.")
        if files := own.read_with_lost(self._database, found.id):
            return KeptSet(workflow.id, 0, files)
        raise NotFoundError(
            f"Run {found.id} has no files of its own, or retention has deleted them. "
            "Without the run, you get the kept files."
        )

    def _manifest(self, workflow: WorkflowRecord) -> Manifest:
        return read_manifest(StoredBundle(self._database, workflow.version.sha256))

    def _differs(self, entry: Entry, bundled: FileEntry) -> bool:
        if entry.kind != FileKind.STORED or entry.size != bundled.size:
            return True
        checksum = hashlib.sha256()
        try:
            for piece in self._contents.read(entry.content):
                checksum.update(piece)
        except AuroraError:
            return True  # A publisher may lack the key. A run wrote the file, so it likely differs.
        return checksum.hexdigest() != bundled.sha256

    def _chosen(
        self, workflow: WorkflowRecord, files: KeptSet, path: str | None
    ) -> Sequence[Entry]:
        if (found := _below(files, path)) or path is None:
            return found
        raise self._missing(workflow, files, relative_path(path))

    def _missing(self, workflow: WorkflowRecord, files: KeptSet, path: str) -> NotFoundError:
        hint = nearest(path, (one.path for one in _below(files, None)))
        if path in self._manifest(workflow).files:
            hint = " Its runs get the bundled copy."
        hint = hint or f' `aurora files list "{workflow.name}"` lists them.'
        return NotFoundError(f"{workflow.name} has no kept file {path!r}.{hint}")

    def _change(
        self,
        workflow: WorkflowRecord,
        action: str,
        detail: str,
        change: Callable[[KeptSet], Sequence[Entry]],
    ) -> tuple[KeptSet, KeptSet]:
        """Apply a change to the newest revision, and return the sets before and after it."""
        while True:
            seen = kept.read(self._database, workflow.id)
            new = seen.after(change(seen), kept.PERSON)
            writes = kept.save_queries(seen, new, is_serial=workflow.options.concurrency == 1)
            try:
                with recorded(action, workflow.name, detail):
                    self._database.write(writes)
            except ConflictError:  # A run has ended meanwhile, or the workflow was deleted.
                workflow = find_workflow(self._database, workflow.name)
            else:
                clear_if_all_fit(self._database, seen, new)
                return seen, new


def _stored_form(files: KeptSet, typed: str) -> str:
    # A run on Linux can write a name that is no valid input, such as one with a backslash.
    return typed if files.entry(typed) else relative_path(typed)


def _below(files: KeptSet, path: str | None) -> list[Entry]:
    start = "" if path is None else f"{_stored_form(files, path)}/"
    found = (files.entry(one) for one in sorted(files.files) if f"{one}/".startswith(start))
    return [entry for entry in found if entry]


def _is_listed(entry: Entry) -> bool:
    return entry.kind not in _UNLISTED


def _content_of(entry: Entry) -> Content:
    if entry.kind != FileKind.STORED:
        raise InputError(f"The database has no content for {entry.path}. {_note(entry)}")
    return entry.content


def _note(entry: Entry) -> str | None:
    stays = f"It stays on the node {entry.node}"
    return {
        FileKind.FOLDER: "It is a folder.",
        FileKind.LINK: f"It is a link to {entry.target}.",
        FileKind.DELETED: "A run deleted it, so the bundled copy is hidden.",
        FileKind.LOG: f"{stays}, as log files do.",
        FileKind.EXCLUDED: f"{stays}, because bundles leave out such files.",
        FileKind.LARGE: f"{stays}, because it does not fit in --keep-limit.",
        FileKind.OUTGROWN: f"{stays}, because it no longer fits in --keep-limit.",
    }.get(entry.kind)


def _described(files: KeptSet, path: str) -> KeptFile:
    entry, at = files.files[path].entry, to_datetime(files.files[path].changed_at)
    return KeptFile(path, entry.size, entry.kind.value, entry.node, entry.run_id, at, _note(entry))
