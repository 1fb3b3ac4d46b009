"""Gives a run's folder the files that an attempt starts with."""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from aurora_hosting.bundles.manifest import Manifest
from aurora_hosting.errors import AuroraError
from aurora_hosting.files import rules
from aurora_hosting.files.choices import listed
from aurora_hosting.files.filling import fill, is_writable_here
from aurora_hosting.files.layers import refuse_case_twins, wanted_entries, without_hollow_folders
from aurora_hosting.files.node_files import NodeFiles
from aurora_hosting.files.run_folder import RunFolder
from aurora_hosting.pipelines.definition import Pipeline
from aurora_hosting.store.files import own
from aurora_hosting.store.files.entries import HELD, Entry, FileKind
from aurora_hosting.store.files.kept import KeptSet
from aurora_hosting.store.files.own import OwnFile
from aurora_hosting.store.runs.attempts import Assignment
from aurora_hosting.store.workflows import definitions


class FileElsewhereError(AuroraError):
    """The run needs files that another node has, and will be placed there."""


class StartingFiles(NamedTuple):
    kept: KeptSet
    own: dict[str, OwnFile]


def holding(run: Assignment, revision: int | None) -> object:
    """Return the value for `RunFolder.holds` of a folder that has this revision for the run."""
    options = run.options
    return (
        None if rules.keeps_nothing(options) else (revision or 0, options.keep, options.keep_limit)
    )


def fill_folder(
    node: NodeFiles, run: Assignment, folder: RunFolder, version_folder: Callable[[], Path]
) -> StartingFiles:
    """Fill the folder. Raises AuroraError if the run needs a file that only another node has."""
    kept = node.known_set(run) or node.read_set(run.workflow_id)
    is_right = not run.has_own_files and folder.holds == holding(run, kept.revision)
    if is_right and folder.looks_unchanged():
        return StartingFiles(kept, {})
    folder.holds, folder.notes = False, []
    owned = own.read(node.database, run.files_owner) if run.has_own_files else {}
    copy_path = _copy_finder(node, run)
    while True:
        wanted = wanted_entries(folder.manifest, run.options, kept, _entries(owned))
        elsewhere = [entry for entry in wanted.values() if _is_elsewhere(entry, copy_path)]
        # A run that has just ended here may have replaced the copy.
        if not elsewhere or (newest := node.read_set(run.workflow_id)).revision == kept.revision:
            break
        kept = newest
    _refuse_if_needed(node, run, folder.manifest, elsewhere, owned)
    unusable = [entry for entry in wanted.values() if not _is_usable_here(entry)]
    for entry in (*elsewhere, *unusable):
        wanted.pop(entry.path, None)
        if entry.kind == FileKind.LOG and entry.path in folder.manifest.files:
            wanted[entry.path] = Entry(entry.path, FileKind.BUNDLED)
    wanted = without_hollow_folders(wanted, elsewhere)
    if sys.platform == "win32":
        refuse_case_twins(wanted)
    set_aside = partial(node.disk.set_aside, folder.path, name=f"before-run-{run.id}")
    fill(folder, wanted, node.read_each, version_folder, copy_path, set_aside)
    if absent := [entry for entry in elsewhere if entry.kind != FileKind.LOG]:
        folder.notes.append(f"The run started without {only_there(absent)}.")
    if unusable:
        names = listed([entry.path for entry in unusable])
        folder.notes.append(f"The run started without {names}, which this system cannot have.")
    folder.lacks = absent
    folder.holds = False if owned else holding(run, kept.revision)
    return StartingFiles(kept, owned)


def _entries(owned: dict[str, OwnFile]) -> list[Entry]:
    return [file.entry for file in owned.values()]


def _copy_finder(node: NodeFiles, run: Assignment) -> Callable[[Entry], Path]:
    """Return a function that tells where this node has the content of a file that is not stored.

    A test also reads the real workflow's copies. It never gets a log, which would be linked.
    """
    real = definitions.find(node.database, run.workflow)[1] if run.test_of else None

    def copy_path(entry: Entry) -> Path:
        path = node.disk.copy_path(run.workflow_id, entry.target or "")
        if real and entry.kind in HELD and not path.is_file():
            return node.disk.copy_path(real.id, entry.target or "")
        return path

    return copy_path


def _is_elsewhere(entry: Entry, copy_path: Callable[[Entry], Path]) -> bool:
    return entry.kind in (*HELD, FileKind.LOG) and not copy_path(entry).is_file()


def _is_usable_here(entry: Entry) -> bool:
    # Most accounts on Windows may not make links.
    is_refused_link = entry.kind == FileKind.LINK and sys.platform == "win32"
    return is_writable_here(entry.path) and not is_refused_link


def _refuse_if_needed(
    node: NodeFiles,
    run: Assignment,
    manifest: Manifest,
    elsewhere: list[Entry],
    owned: dict[str, OwnFile],
) -> None:
    held = [entry for entry in elsewhere if entry.kind in HELD and not rules.is_cache(entry.path)]
    if of_run := _needed_by(node, run, manifest, [e for e in held if e.path in owned]):
        holder, *others = {entry.node or "" for entry in of_run}
        if not others and holder not in (run.files_node, node.node.name):
            own.commit(node.database, node.node.id, run, [], [own.holder_query(run.id, holder)])
            raise FileElsewhereError(f"It needs {only_there(of_run)}, and goes there.")
        raise AuroraError(
            f"It needs {only_there(of_run)}. An earlier task or step wrote that, and the database "
            "does not store it. Start that node, or raise --keep-limit and start a new run."
        )
    counted_on = [
        entry
        for entry in held
        if entry.path not in owned
        if entry.kind == FileKind.OUTGROWN or entry.path in manifest.files
    ]
    if counted_on:
        raise AuroraError(
            f"It needs {only_there(counted_on)}. The database does not store that. Run it on that "
            "node, or go on without the file: `aurora files delete`."
        )


def _needed_by(
    node: NodeFiles, run: Assignment, manifest: Manifest, entries: list[Entry]
) -> list[Entry]:
    """Leave out the files of the steps that this step does not wait for."""
    if not (entries and run.step and manifest.pipeline):
        return entries
    pipeline = Pipeline.from_dict(manifest.pipeline)
    steps = own.steps_of(node.database, {entry.run_id or 0 for entry in entries})
    needed = {
        run_id
        for run_id, step in steps.items()
        if step in pipeline.steps and run.step in pipeline.with_later_steps([step])
    }
    return [entry for entry in entries if entry.run_id in needed]


def only_there(entries: list[Entry]) -> str:
    nodes, verb = listed({entry.node or "" for entry in entries}), "are" if entries[1:] else "is"
    return f"{listed([entry.path for entry in entries])}, which {verb} only on the node {nodes}"
