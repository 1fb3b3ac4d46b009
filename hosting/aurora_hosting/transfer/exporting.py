"""Writes the workflows with their files, and secrets, state, channels and tokens to a file."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from aurora_hosting import __version__
from aurora_hosting.common.messages import some_of
from aurora_hosting.errors import AuroraError
from aurora_hosting.secrets.keyring import Keyring
from aurora_hosting.store.access.sealed_format import is_sealed
from aurora_hosting.store.cluster import nodes
from aurora_hosting.store.reports import failures
from aurora_hosting.store.runs import inbox
from aurora_hosting.store.sql.database import Database
from aurora_hosting.store.transfer import export_rows, handover
from aurora_hosting.store.transfer.export_rows import (
    KEPT_FILES,
    SECRETS,
    STATE,
    TRIGGER_ITEMS,
    TRIGGERS,
    VERSIONS,
    WORKFLOWS,
    Part,
    Row,
)
from aurora_hosting.store.workflows import bundles, definitions
from aurora_hosting.store.workflows.bundles import Progress
from aurora_hosting.transfer.archive import FORMAT, ExportManifest, ExportWriter, writing
from aurora_hosting.transfer.kept_files import export_kept_files


@dataclass(frozen=True)
class Exported:
    file: str
    bytes: int
    counts: dict[str, int]
    key_file: str | None  # the key file that is needed to decrypt the exported secrets
    warnings: list[str]


def export(
    database: Database, keyring: Keyring, path: Path, on_progress: Progress | None
) -> Exported:
    if handover.unfinished(database):
        raise AuroraError("A restore into this database has not finished. Run it again first.")
    lease, known = nodes.list_nodes(database)
    running = handover.running_nodes(database)
    with writing(path) as writer:
        workflows = _write_workflows(database, writer, on_progress)
        files = export_kept_files(database, writer, workflows)
        has_sealed_state = _write_standalone(database, writer)
        needs_key = writer.counts[SECRETS.name] or has_sealed_state or files.is_encrypted
        has_key = needs_key and keyring.is_configured
        # Release 0.1.0 must refuse a file with teams, or their tokens would hold everywhere.
        is_newer = has_sealed_state or writer.has_teams or KEPT_FILES.name in writer.counts
        manifest = ExportManifest(
            format=FORMAT if is_newer else 1,
            release=__version__,
            database=database.address.target.describe(),
            exported_at=lease.now,
            running_nodes=running,
            node_tags={node.name: node.tags for node in known if node.name_key and node.tags},
            key_file=str(keyring.path.absolute()) if has_key else None,
            counts=writer.counts,
        )
        writer.add_manifest(manifest)
    warnings = list(_warnings(running, handover.runs_left_behind(database)))
    if inbox.requests(database):
        warnings.append("Starts from SQL are waiting, and are not moved. Let a node take them.")
    names = definitions.names(database)
    if failing := [names[one.workflow_id] for one in failures.unhandled(database, names)]:
        warnings.append(f"The unhandled failures of {some_of(failing)} are not moved.")
    if lease.paused_at:
        warnings.append(
            "The cluster's pause is not moved. To start nothing, restore with --paused."
        )
    if files.on_nodes:
        warnings.append(
            f"These kept files are not in the database, and are not moved: "
            f"{some_of(files.on_nodes)}. After a restore, store them with `aurora files put`."
        )
    counts = writer.counts | (
        {KEPT_FILES.name: files.stored} if KEPT_FILES.name in writer.counts else {}
    )
    return Exported(str(path), path.stat().st_size, counts, manifest.key_file, warnings)


def _write_standalone(database: Database, writer: ExportWriter) -> bool:
    """Write the rows that belong to no workflow. Return True if any state holds a secret."""
    has_sealed_state = False

    def rows(part: Part) -> Iterator[Row]:
        nonlocal has_sealed_state
        for row in export_rows.rows_of(database, part):
            has_sealed_state |= part is STATE and is_sealed(row["content"])
            yield row

    for part in export_rows.STANDALONE:
        writer.add_rows(part, rows(part))
    return has_sealed_state


def _write_workflows(
    database: Database, writer: ExportWriter, on_progress: Progress | None
) -> list[Row]:
    """Write the workflows with their versions, triggers and bundles, and return their rows.

    Nodes may change them meanwhile. Each row is therefore read before the rows that it depends on,
    so that none of those can be missing.
    """
    workflows = [
        row | progress._asdict()
        for row in export_rows.rows_of(database, WORKFLOWS)
        if (progress := handover.schedule_progress(database, row["name_key"]))
    ]
    used: set[str] = set()

    def versions() -> Iterator[Row]:
        for workflow in workflows:
            for row in export_rows.rows_of(database, VERSIONS, workflow["name_key"]):
                used.add(row["sha256"])
                yield row
                if row["number"] == workflow["version"]:
                    break
            else:
                raise AuroraError(f"{workflow['name']} was just deleted. Export again.")

    writer.add_rows(WORKFLOWS, workflows)
    writer.add_rows(VERSIONS, versions())
    triggers = [
        row if row["is_held"] else row | {"problem": None, "problem_at": None}
        for workflow in workflows
        for row in export_rows.rows_of(database, TRIGGERS, workflow["name_key"])
    ]
    writer.add_rows(TRIGGERS, triggers)
    seen = (export_rows.rows_of(database, TRIGGER_ITEMS, one["trigger_key"]) for one in triggers)
    writer.add_rows(TRIGGER_ITEMS, (row for rows in seen for row in rows))
    for sha256 in sorted(used):
        bundles.download(database, sha256, writer.scratch / "bundle", on_progress)
        writer.add_bundle(sha256, writer.scratch / "bundle")
    return workflows


def _warnings(running: list[str], live: dict[str, int]) -> Iterator[str]:
    if running:
        yield (
            f"Nodes are running: {some_of(running)}. As a backup that is fine. To move, stop them "
            "and export again, or schedules and triggers will fire in both databases."
        )
    if live:
        listed = some_of([f"{count:,} of {name}" for name, count in sorted(live.items())])
        yield f"Live runs are not moved: {listed}. Let them end, or start them again afterwards."
