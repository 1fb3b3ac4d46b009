"""Restores an export into a database. A restore only adds rows, and never overwrites any."""

import tempfile
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import cast

from aurora_hosting.common.instants import SECOND, micros, to_datetime, to_instant
from aurora_hosting.common.messages import some_of
from aurora_hosting.errors import InputError
from aurora_hosting.options import Mode, Options, load_options
from aurora_hosting.secrets.keyring import Keyring
from aurora_hosting.store.access import secrets
from aurora_hosting.store.access.audit import recorded
from aurora_hosting.store.access.sealed_format import is_sealed
from aurora_hosting.store.sql.database import Database
from aurora_hosting.store.transfer import export_rows, handover
from aurora_hosting.store.transfer.export_rows import (
    KEPT_FILES,
    SECRETS,
    STANDALONE,
    STATE,
    TOKENS,
    TRIGGER_ITEMS,
    TRIGGERS,
    VERSIONS,
    WORKFLOWS,
    Part,
    Row,
)
from aurora_hosting.store.workflows import bundles, definitions, zones
from aurora_hosting.store.workflows.bundles import Progress
from aurora_hosting.store.workflows.definitions import ScheduleRow
from aurora_hosting.timetables.timetable import timetable_of
from aurora_hosting.transfer.archive import ExportReader
from aurora_hosting.transfer.kept_files import KeptFilesToRestore
from aurora_hosting.transfer.resealing import Resealing
from aurora_hosting.triggers.checks import check_no_cycle
from aurora_hosting.triggers.kinds import load_spec
from aurora_hosting.triggers.listing import list_triggers


@dataclass(frozen=True)
class RestoreOptions:
    paused: bool
    skip_existing: bool
    with_secrets: bool
    key_file: Path | None
    old_nodes_stopped: bool


@dataclass(frozen=True)
class Restored:
    counts: dict[str, int]
    already_there: int
    skipped: list[str]  # These were not restored, because their names were taken.
    warnings: list[str]


def timetable(options: Options, workflow: Row, since: int) -> list[ScheduleRow]:
    """Return the schedule's rows, so that it continues from where it was at the export.

    Due times before `since` are left out, because the old cluster ran those.
    """
    if options.mode in (Mode.REPEAT, Mode.ALWAYS):
        return [ScheduleRow(options.mode, pause=micros(options.repeat or 0))]
    next_due_at = workflow["next_due_at"]
    if next_due_at is None or options.mode not in (Mode.CRON, Mode.AT):
        return []
    if next_due_at >= since:
        postponed_since = _postponed_since(options, workflow)
        return [ScheduleRow(options.mode, next_due_at=next_due_at, postponed_since=postponed_since)]
    later = (
        timetable_of(options.cron_schedule).upcoming(to_datetime(since), 1) if options.cron else []
    )
    return [ScheduleRow(Mode.CRON, next_due_at=to_instant(due)) for due in later]


def _postponed_since(options: Options, workflow: Row) -> int | None:
    if "postponed_since" in workflow:
        return cast("int | None", workflow["postponed_since"])
    # Release 0.1.0 added one minute and one microsecond to the due time at each postponement.
    next_due_at: int = workflow["next_due_at"]
    postponements = next_due_at % SECOND if options.cron else 0
    return next_due_at - postponements * (60 * SECOND + 1) if postponements else None


def _has_schedule(workflow: Row) -> bool:
    return bool(timetable(load_options(workflow["options"]), workflow, since=0))


class Restore:
    """One restore. The constructor reads and checks the whole file, and writes nothing."""

    def __init__(self, database: Database, reader: ExportReader, options: RestoreOptions) -> None:
        self._database = database
        self._reader = reader
        self._options = options
        self._unfinished = handover.unfinished(database)
        self._already_there = 0
        self._clashes: list[str] = []
        self._revoked: list[str] = []
        self._left_out: list[str] = []  # keys of the state
        parts = [p for p in (WORKFLOWS, *STANDALONE) if options.with_secrets or p is not SECRETS]
        self._wanted = {part: self._missing(part) for part in parts}
        if self._clashes and not options.skip_existing:
            raise InputError(
                f"{database.address.target.describe()} has others by these names: "
                f"{some_of(self._clashes)}. Delete them, or keep them with --skip-existing."
            )
        self._workflows = {row["name_key"]: row for row in self._rows(WORKFLOWS)}
        self._triggers: dict[str, list[Row]] = defaultdict(list)
        for row in self._rows(TRIGGERS):
            self._triggers[row["name_key"]].append(row)
        self._wanted[TRIGGERS] = {r["trigger_key"] for r in self._rows(TRIGGERS)}
        self._counts = {
            part.name: sum(1 for _ in self._rows(part))
            for part in export_rows.PARTS
            if part.parent or part in parts
        }
        self._files = KeptFilesToRestore(reader, self._workflows)
        self._without_files = [] if options.with_secrets else self._files.leave_out_encrypted()
        if self._files.count:
            self._counts[KEPT_FILES.name] = self._files.count
        self._bundles = self._checked_bundles()
        self._check_no_cycle()
        self._may_fire_twice = self._check_second_cluster()

    def write(self, keyring: Keyring, on_progress: Progress | None) -> Restored:
        """Write the contents. Raise ConflictError if someone else changes the same workflows."""
        resealing = self._add_standalone(keyring)
        with tempfile.TemporaryDirectory(prefix="aurora-") as scratch:
            for sha256 in self._bundles:
                self._reader.extract_bundle(sha256, path := Path(scratch, "bundle"))
                bundles.upload(self._database, sha256, path, on_progress)
        for version in filter(self._is_current, self._rows(VERSIONS)):
            if (key := version["name_key"]) not in self._unfinished:
                handover.begin(self._database, self._workflows[key], version, self._triggers[key])
        for part in (VERSIONS, TRIGGER_ITEMS):
            handover.add_missing(self._database, part, self._rows(part))
        self._files.write(self._database, handover.unfinished(self._database), resealing.chunk)
        zones.store_all(self._database)
        self._finish()
        warnings = [*resealing.warnings, *self._warnings()]
        return Restored(self._counts, self._already_there, self._clashes, warnings)

    def _missing(self, part: Part) -> set[str]:
        """Return the keys of the rows that the database lacks, and record the name clashes."""
        assert part.stamp
        stamps = {
            row[part.key]: row[part.stamp] for row in export_rows.rows_of(self._database, part)
        }
        missing = set()
        for row in self._reader.rows(part):
            if part is STATE and is_sealed(row["content"]) and not self._options.with_secrets:
                self._left_out.append(row["name"][:100])
            elif (key := row[part.key]) in stamps and stamps[key] != row[part.stamp]:
                self._clashes.append(f"{row['name'][:100]} ({part.name})")
            elif key not in stamps and part is TOKENS and handover.was_revoked(self._database, row):
                self._revoked.append(row["name"])
            elif key not in stamps or (part is WORKFLOWS and key in self._unfinished):
                missing.add(key)
            else:
                self._already_there += 1
        return missing

    def _rows(self, part: Part) -> Iterator[Row]:
        """Yield the rows of this part that are to be restored."""
        owner = part.parent[0] if part.parent else part
        return (row for row in self._reader.rows(part) if row[owner.key] in self._wanted[owner])

    def _is_current(self, version: Row) -> bool:
        return bool(version["number"] == self._workflows[version["name_key"]]["version"])

    def _checked_bundles(self) -> list[str]:
        whole = {row["name_key"] for row in filter(self._is_current, self._rows(VERSIONS))}
        for key in self._workflows.keys() - whole:
            raise self._reader.damaged(f"{self._workflows[key]['name']} lacks its version")
        used = sorted({row["sha256"] for row in self._rows(VERSIONS)})
        for sha256 in used:
            self._reader.check_bundle(sha256)
        return used

    def _check_no_cycle(self) -> None:
        specs = [(one.workflow, one.spec) for one in list_triggers(self._database)]
        for key, rows in self._triggers.items():
            specs += [(self._workflows[key]["name"], load_spec(row["spec"])) for row in rows]
        follows = [(name, spec) for name, spec in specs if spec.followed_workflows]
        for name, _ in follows:
            check_no_cycle(name, follows)

    def _check_second_cluster(self) -> bool:
        """Return True if a schedule or trigger could fire in both the old cluster and this one.

        If this database has running nodes, a warning would come too late, so raise InputError.
        """
        manifest, options = self._reader.manifest, self._options
        if options.paused or options.old_nodes_stopped or not manifest.running_nodes:
            return False
        firing = sorted(
            row["name"]
            for key, row in self._workflows.items()
            if not row["paused"] and (self._triggers[key] or _has_schedule(row))
        )
        if not (firing and (here := handover.running_nodes(self._database))):
            return bool(firing)
        # Different databases can have the same description, so the nodes are compared too.
        is_alike = manifest.database == self._database.address.target.describe()
        if is_alike and {*here} & {*manifest.running_nodes}:
            return False
        raise InputError(
            f"This database has running nodes, and so had {manifest.database} at the export, so "
            f"{some_of(firing)} would run in both. Stop {some_of(manifest.running_nodes)} and "
            "give --old-nodes-stopped, or restore with --paused."
        )

    def _add_standalone(self, keyring: Keyring) -> Resealing:
        """Restore the rows that belong to no workflow, and return what encrypted them.

        They are written first, so that no run starts without its secrets and state.
        """
        recorded_file = self._reader.manifest.key_file
        secret_rows = list(self._rows(SECRETS)) if self._options.with_secrets else []
        resealing = Resealing(
            secret_rows,
            self._rows(STATE),
            self._files.samples,
            self._options.key_file or (Path(recorded_file) if recorded_file else None),
            keyring,
            secrets.find(self._database),
        )
        resealed: dict[Part, Iterator[Row]] = {
            SECRETS: map(resealing.secret, secret_rows),
            STATE: map(resealing.state, self._rows(STATE)),
        }
        for part in STANDALONE:
            rows = resealed[part] if part in resealed else self._rows(part)
            with recorded(f"{part.name}.restore", part.name, self._origin):
                handover.add_missing(self._database, part, rows)
        return resealing

    def _finish(self) -> None:
        was_running = self._reader.manifest.running_nodes
        since = definitions.database_time(self._database) if was_running else 0
        for key, workflow_id in handover.unfinished(self._database).items():
            if row := self._workflows.get(key):
                row["paused"] |= self._options.paused
                stored = load_options(row["options"])
                times = [] if row["paused"] or stored.is_resting else timetable(stored, row, since)
                with recorded("workflow.restore", row["name"], self._origin):
                    handover.finish(self._database, workflow_id, row, self._triggers[key], times)

    @property
    def _origin(self) -> str:
        return f"from {self._reader.manifest.database}"

    def _warnings(self) -> Iterator[str]:
        manifest = self._reader.manifest
        if self._may_fire_twice:
            yield (
                f"{manifest.database} had running nodes at the export: "
                f"{some_of(manifest.running_nodes)}. Stop them, or schedules and triggers will "
                "fire in both databases."
            )
        if self._left_out:
            yield f"This state holds secrets, and is left out: {some_of(self._left_out)}."
        if self._without_files:
            yield (
                "The kept files of these workflows are encrypted, and are left out, so their runs "
                f"begin with the bundled files: {some_of(self._without_files)}."
            )
        if self._revoked:
            yield f"These tokens were revoked here, and stay revoked: {some_of(self._revoked)}."
        specs = (load_spec(row["spec"]) for rows in self._triggers.values() for row in rows)
        if own := [table for spec in specs if (table := spec.table_in_own_database)]:
            yield f"Triggers now watch these tables in this database, so copy them: {some_of(own)}."
        if manifest.node_tags and self._workflows:
            tags = [f'{name} "{";".join(tags)}"' for name, tags in manifest.node_tags.items()]
            yield f"Nodes are not moved. Start them with the --tags that they had: {some_of(tags)}."
