"""Lists, compares, downloads and edits the versions of a workflow's code."""

import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

from aurora_hosting.access.scope import all_teams
from aurora_hosting.building.build import compiled_files, patterns_for, source_files
from aurora_hosting.building.declaration import read_declaration
from aurora_hosting.building.local_modules import LocalModules
from aurora_hosting.building.syntax import SyntaxCheck
from aurora_hosting.bundles.archive import SUFFIX, Openable, extract_sources, read_manifest
from aurora_hosting.bundles.differences import differences
from aurora_hosting.bundles.editor_text import (
    SourceFile,
    SourceText,
    content_of,
    read_source,
    text_of,
    write_edits,
)
from aurora_hosting.bundles.entry_text import entry_text, parse_entry, text_of_job
from aurora_hosting.bundles.merges import Content, merge_file
from aurora_hosting.bundles.python_file import PythonFile
from aurora_hosting.common.field_errors import FieldError, StaleError
from aurora_hosting.common.instants import to_datetime
from aurora_hosting.common.messages import some_of
from aurora_hosting.common.text_merge import has_markers
from aurora_hosting.errors import InputError
from aurora_hosting.models import Difference, Pulled, VersionInfo
from aurora_hosting.operations import publishing
from aurora_hosting.operations.catalog import Catalog, find_version
from aurora_hosting.operations.changes import edit_workflow, restart_outdated, save
from aurora_hosting.operations.insight import Insight
from aurora_hosting.operations.lookup import find_workflow
from aurora_hosting.operations.preparing import Intent, Publication, prepare
from aurora_hosting.operations.temp_folder import unnamed_folder
from aurora_hosting.options.layers import Layer, check_layer
from aurora_hosting.pipelines.definition import Pipeline, Step
from aurora_hosting.store.access.audit import AuditEntry
from aurora_hosting.store.sql.database import Database
from aurora_hosting.store.workflows import bundles, definitions, versions
from aurora_hosting.store.workflows.bundles import Progress, StoredBundle
from aurora_hosting.store.workflows.versions import Version
from aurora_hosting.workflows.changes import Edit


@dataclass(frozen=True)
class Draft:
    """Code that someone is editing, and has not published."""

    name: str
    based_on: int | None  # This is the edited version, or None for a new workflow.
    files: Mapping[str, str | None]  # These files differ from that version. None deletes one.
    entry: str | None = None
    sha256: str | None = None


@dataclass(frozen=True)
class Saved:
    version: int
    new_version: bool
    restarted: list[int]  # These runs were stopped to restart on the new version.
    warnings: list[str]
    merged_with: int | None = None  # This is someone else's version that was merged in.


@dataclass(frozen=True)
class MergedEdits:
    version: int  # This is the current version, on which the edits are now based.
    files: dict[str, str | None]  # These files differ from that version.
    # Both sides changed the same lines of these files. A text file has both changes, between
    # markers.
    conflicts: list[str]


class Code:
    def __init__(self, database: Database, notices: Callable[[str], list[str]]) -> None:
        """`notices` returns more warnings for a workflow that has just been published."""
        self._database = database
        self._notices = notices

    def versions(self, name: str) -> list[VersionInfo]:
        """Return the workflow's versions, newest first."""
        workflow = find_workflow(self._database, name)
        found = versions.history_of(self._database, workflow.id)
        came_from = versions.provenances(self._database, workflow.id)
        first = {version.sha256: version.number for _, version in found}
        return [
            VersionInfo(
                version=version.number,
                sha256=version.sha256,
                published_at=to_datetime(at),
                current=version.number == workflow.version.number,
                same_as=first[version.sha256] if first[version.sha256] < version.number else None,
                published_by=origin.published_by,
                commit=origin.git_commit,
                author=origin.git_author,
                uncommitted=origin.git_uncommitted,
            )
            for at, version in found
            if (origin := came_from.get(version.number))  # Retention may have just deleted it.
        ]

    def rollback(self, name: str, version: int | None = None, *, restart: bool = False) -> int:
        """Publish an earlier version's bundle again, and return the number that it gets."""
        workflow = find_workflow(self._database, name)
        if version is None and not (version := workflow.version.number - 1):
            raise InputError(f"{workflow.name} has only one version.")
        wanted = find_version(self._database, workflow, version)
        packages, _ = versions.packages_of(self._database, workflow.id, wanted.number)
        origin = versions.provenances(self._database, workflow.id).get(wanted.number)
        edit = Edit(version=wanted, packages=packages, commit=origin.commit if origin else None)
        saved = edit_workflow(self._database, workflow.name, edit)
        restart_outdated(self._database, saved, is_asked=restart)
        return saved.version.number

    def finish(self, entry: AuditEntry, *, restart: bool) -> list[int]:
        """Do the restarts that follow the publish of this entry, and return the stopped runs.

        An outage can end a request between those two steps, so its repeat calls this. It does
        nothing if someone has published since.
        """
        workflow = find_workflow(self._database, entry.subject)
        last = Insight(self._database).audit(workflow.name, action="workflow.publish", limit=1)
        if last and last[0].id > entry.id:
            return []
        return restart_outdated(self._database, workflow, is_asked=restart)

    def pull(
        self,
        name: str,
        folder: Path,
        version: int | None = None,
        on_progress: Progress | None = None,
    ) -> Pulled:
        """Write a version's exact sources into a folder. No file is overwritten."""
        workflow = find_workflow(self._database, name)
        wanted = find_version(self._database, workflow, version)
        with tempfile.TemporaryDirectory(prefix="aurora-") as scratch:
            bundle = Path(scratch, f"{wanted.number}{SUFFIX}")
            bundles.download(self._database, wanted.sha256, bundle, on_progress)
            return _pulled(workflow.name, wanted, bundle, Path(folder))

    def download(self, name: str, file: Path, version: int | None = None) -> str:
        """Write a version's bundle, wheels included, and return the workflow's name."""
        workflow = find_workflow(self._database, name)
        bundles.download(
            self._database, find_version(self._database, workflow, version).sha256, file
        )
        return workflow.name

    def files(self, name: str, version: int | None = None) -> list[SourceFile]:
        manifest = read_manifest(self._bundle(name, version))
        return [
            SourceFile(path, entry.size, path == manifest.entry)
            for path, entry in manifest.files.items()
        ]

    def steps(self, name: str, version: int | None = None) -> list[Step]:
        """Return a pipeline's steps, in the order of its file. Other workflows have none."""
        declared = read_manifest(self._bundle(name, version)).pipeline
        return list(Pipeline.from_dict(declared).steps.values()) if declared else []

    def file(self, name: str, path: str, version: int | None = None) -> SourceText:
        return read_source(self._bundle(name, version), path)

    def compare(self, name: str, old: int, new: int | None = None) -> list[Difference]:
        """Return the differences from version `old` to version `new`, or to the current version."""
        with unnamed_folder() as folder:
            before = _extracted(self._bundle(name, old), folder / "old")
            return differences(before, _extracted(self._bundle(name, new), folder / "new"))

    def edit(
        self,
        name: str,
        based_on: int,
        files: Mapping[str, str | None],
        *,
        restart: bool = False,
        entry: str | None = None,
        sha256: str | None = None,
    ) -> Saved:
        """Publish a new version in which some files have new text. None deletes a file.

        `entry` changes the file or function that runs. `sha256` is the hash of version `based_on`
        as you read it.
        """
        with unnamed_folder() as folder:
            draft = Draft(name, based_on, files, entry, sha256)
            return self._save(self.write_draft(draft, folder), restart)

    def create(self, draft: Draft, *, team: str | None = None, author: str = "") -> Saved:
        """Publish a draft as a new workflow. Raise StaleError if its name is taken."""
        if draft.based_on is not None:
            raise InputError("A new workflow has no base version. Save an edit as its source.")
        self.check_free(draft.name)
        # No other code has this source, so a later publish must name the workflow to replace it.
        by = f" by {author}" * bool(author)
        source = f"a design{by} at {datetime.now(UTC):%Y-%m-%d %H:%M:%S.%f} UTC"
        with unnamed_folder() as folder, unnamed_folder() as scratch:
            wanted = publication_of(self.write_draft(draft, folder))
            wanted = replace(wanted, source=source, intent=Intent(team_flags(team)))
            try:
                drafted = publishing.draft(
                    self._database, prepare(Catalog(self._database), wanted, scratch)
                )
                bundle = drafted.prepared.bundle
                if not drafted.old:
                    bundles.upload(self._database, bundle.sha256, bundle.path)
                if drafted.old or not save(self._database, None, drafted.change):
                    raise _taken(draft.name)
            except InputError:
                self.check_free(draft.name)  # Someone may have taken it during the build.
                raise
        return Saved(1, True, [], drafted.warnings)

    def check_free(self, name: str) -> None:
        """Raise StaleError if a workflow has the name. All teams share one set of names."""
        with all_teams():
            if definitions.find(self._database, name)[1]:
                raise _taken(name)

    def write_draft(
        self,
        draft: Draft,
        folder: Path,
        on_syntax_error: Callable[[InputError], None] | None = None,
    ) -> Pulled:
        """Write the draft's files into an empty folder, over those of its base version.

        A syntax error that a build would miss is raised, unless `on_syntax_error` takes it.
        """
        name, files, entry = draft.name, draft.files, (draft.entry or "").strip()
        for file, text in files.items():
            if text and has_markers(text):
                raise InputError(
                    f"{file} still has a conflict, between <<<<<<< and >>>>>>>. "
                    "Keep the lines that you want, and delete the markers."
                )
        if draft.based_on is None:
            pulled, python = Pulled(name, 0, str(folder), entry, [], ""), None
        else:
            self._check_base(name, draft.based_on, draft.sha256)
            workflow = find_workflow(self._database, name)
            base, python = (
                find_version(self._database, workflow, draft.based_on),
                workflow.options.python,
            )
            # This fetches no wheels. A draft is written after each pause in typing.
            pulled = _pulled(workflow.name, base, StoredBundle(self._database, base.sha256), folder)
        present = write_edits(folder, pulled.files, files)
        pulled = replace(pulled, files=present, entry=entry or pulled.entry)
        edited = [folder / file for file, text in files.items() if text and file.endswith(".py")]
        for error in _syntax_errors(pulled, edited, python):
            if not on_syntax_error:
                raise error
            on_syntax_error(error)
        if (runs := _named_file(pulled.entry)) is not None and runs not in pulled.files:
            if not entry and draft.based_on is not None:
                raise InputError(f"{runs} is the file that runs, so it cannot be deleted.")
            forms = "FILE, FILE:FUNCTION, --module NAME or --command TEXT"
            cause = f"There is no file {runs!r} to run. Write {forms}."
            raise FieldError(cause, {"entry": cause})
        return pulled if entry else _with_renamed_entry(pulled)

    def merge(
        self, name: str, based_on: int, files: Mapping[str, str | None], sha256: str | None = None
    ) -> MergedEdits:
        """Merge edits of an earlier version into the current version. Nothing is stored."""
        self._check_base(name, based_on, sha256)
        edits, conflicts = {}, []
        with unnamed_folder() as folder:
            base = self.pull(name, folder / "base", based_on)
            theirs = self.pull(name, folder / "theirs")
            for file, text in files.items():
                before, now = _content(base, file), _content(theirs, file)
                try:
                    yours = None if text is None else content_of(text, before or b"")
                except UnicodeEncodeError:
                    raise InputError(f"{file!r} holds text that UTF-8 cannot store.") from None
                content, is_clean = merge_file(before, yours, now)
                if content != now:
                    edits[file] = None if content is None else text_of(content) or text
                if not is_clean:
                    conflicts.append(file)
        return MergedEdits(theirs.version, edits, conflicts)

    def diff(
        self,
        name: str,
        path: Path,
        version: int | None = None,
        *,
        entry: str | None = None,
        command: str | None = None,
        module: str | None = None,
        include: Sequence[str] = (),
    ) -> list[Difference]:
        """Return the differences from a version's sources to those that `path` would publish."""
        entry = entry_text(entry, command=command, module=module)
        with tempfile.TemporaryDirectory(prefix="aurora-") as scratch:
            old, path = self.pull(name, Path(scratch, "old"), version), Path(path)
            if path.suffix.lower() == SUFFIX and path.is_file():
                new = _extracted(path, Path(scratch, "new"))
            else:
                file = _named_file(old.entry)
                has_old_entry = path.is_dir() if file is None else (path / file).is_file()
                entry = entry or (old.entry if has_old_entry else None)
                env_file = find_workflow(self._database, name).options.env_file
                new = source_files(path, entry, include, [env_file] if env_file else ())
            return differences({file: Path(old.folder, file) for file in old.files}, new)

    def changes(self, pulled: Pulled) -> list[Difference]:
        """Return the changes that were made to the files since they were pulled."""
        pulled = _with_renamed_entry(pulled)
        folder, include = Path(pulled.folder), _include_patterns(pulled)
        return self.diff(
            pulled.workflow, folder, pulled.version, entry=pulled.entry, include=include
        )

    def save(self, pulled: Pulled, *, restart: bool = False) -> int:
        """Publish pulled files, and return the version number.

        If someone published another version meanwhile, both changes are merged. If both changed the
        same lines, this raises StaleError.
        """
        self._check_base(pulled.workflow, pulled.version, pulled.sha256)
        return self._save(_with_renamed_entry(pulled), restart).version

    def _check_base(self, name: str, number: int, sha256: str | None) -> None:
        """Raise StaleError if the edited workflow was deleted and its name was used again."""
        if sha256 is None:
            return
        workflow = find_workflow(self._database, name)
        if (
            number > workflow.version.number
            or find_version(self._database, workflow, number).sha256 != sha256
        ):
            raise StaleError(
                f"Nothing was saved: the {workflow.name} that you edited was deleted, "
                "and other code now has its name."
            )

    def _save(self, pulled: Pulled, restart: bool) -> Saved:
        while True:
            with unnamed_folder() as folder:
                current = find_workflow(self._database, pulled.workflow).version.number
                wanted = pulled if current == pulled.version else self._merged(pulled, folder)
                try:
                    saved = self._publish(wanted, restart)
                except publishing.OvertakenError:
                    continue  # Someone published another version during the merge.
            return saved if wanted is pulled else replace(saved, merged_with=wanted.version)

    def _merged(self, yours: Pulled, folder: Path) -> Pulled:
        """Return the current version's files, merged with your changes to the pulled version."""
        base = self.pull(yours.workflow, folder / "base", yours.version)
        theirs = self.pull(yours.workflow, folder / "theirs")
        present = source_files(Path(yours.folder), yours.entry, _include_patterns(yours))
        yours = replace(yours, files=list(present))
        files, conflicts = set(theirs.files), []
        for file in sorted({*base.files, *yours.files}):
            content, is_clean = merge_file(*(_content(one, file) for one in (base, yours, theirs)))
            path = Path(theirs.folder, file)
            if not is_clean:
                conflicts.append(file)
            elif content is None:
                path.unlink(missing_ok=True)
                files.discard(file)
            else:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content)
                files.add(file)
        if conflicts:
            raise StaleError(
                f"Nothing was saved: someone published version {theirs.version} of "
                f"{yours.workflow} while you edited version {yours.version}, and you both "
                f"changed the same lines of {some_of(conflicts)}."
            )
        entry = theirs.entry if yours.entry == base.entry else yours.entry
        return replace(theirs, files=sorted(files), entry=entry)

    def _publish(self, pulled: Pulled, restart: bool) -> Saved:
        with tempfile.TemporaryDirectory(prefix="aurora-") as scratch:
            prepared = prepare(Catalog(self._database), publication_of(pulled), Path(scratch))
            drafted = publishing.draft(self._database, prepared)
            change, _, restarted = publishing.store(self._database, drafted, restart=restart)
        warnings = [*drafted.warnings, *self._notices(change.workflow.name)]
        return Saved(change.workflow.version.number, change.new_version, restarted, warnings)

    def _bundle(self, name: str, number: int | None) -> StoredBundle:
        workflow = find_workflow(self._database, name)
        return StoredBundle(self._database, find_version(self._database, workflow, number).sha256)


def publication_of(pulled: Pulled) -> Publication:
    include, intent = _include_patterns(pulled), Intent(based_on=pulled.version or None)
    return Publication(Path(pulled.folder), pulled.workflow, pulled.entry, include, intent=intent)


def team_flags(team: str | None) -> Layer:
    """Return the flags that give a new workflow to the team that a user names."""
    return check_layer({"team": team or None})


def _taken(name: str) -> StaleError:
    cause = f"The name {name!r} is taken. Choose another."
    return StaleError(cause, {"name": cause})


def _pulled(name: str, version: Version, bundle: Openable, folder: Path) -> Pulled:
    manifest = extract_sources(bundle, folder, as_saved=True)
    entry, files = text_of_job(manifest.job), list(manifest.files)
    return Pulled(name, version.number, str(folder), entry, files, version.sha256)


def _extracted(bundle: Openable, folder: Path) -> dict[str, Path]:
    return {file: folder / file for file in extract_sources(bundle, folder, as_saved=True).files}


def _syntax_errors(pulled: Pulled, edited: list[Path], python: str | None) -> list[InputError]:
    """Return the errors in those edited files that a build does not check, as nothing runs them."""
    syntax, errors = SyntaxCheck(), {}
    for file in edited:
        try:
            syntax.check([PythonFile(file)], python)
        except InputError as error:
            errors[file] = error
    checked = compiled_files(Path(pulled.folder), pulled.entry) if errors else ()
    return [error for file, error in errors.items() if file not in checked]


def _content(pulled: Pulled, file: str) -> Content:
    return Path(pulled.folder, file).read_bytes() if file in pulled.files else None


def _named_file(entry: str) -> str | None:
    """Return the file that the entry names, or None for a command or a module."""
    parsed = parse_entry(entry)
    return parsed.file if parsed.command is None and parsed.module is None else None


def _with_renamed_entry(pulled: Pulled) -> Pulled:
    """If the entry function no longer exists, use the file's only @workflow function instead."""
    file, function, *_ = parse_entry(pulled.entry)
    if not (function and (path := Path(pulled.folder, file)).is_file()):
        return pulled
    modules = LocalModules(path.parent, [path.parent])
    if function in (source := modules.source(path)).functions:
        return pulled
    renamed = read_declaration(source, None, modules).function
    return replace(pulled, entry=f"{file}:{renamed}") if renamed else pulled


def _include_patterns(pulled: Pulled) -> list[str]:
    """Return --include patterns for the pulled files that a build would leave out by default."""
    folder = Path(pulled.folder)
    return patterns_for(folder, pulled.files, source_files(folder, pulled.entry))
