"""Commands for a workflow's versions and sources."""

import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from aurora_config.variables import without_settings
from aurora_hosting.cli.flags import (
    Command,
    Entry,
    Include,
    Module,
    Name,
    Restart,
    SharedFlags,
    Source,
    confirm,
)
from aurora_hosting.cli.output import Lines, note, styled, table
from aurora_hosting.cli.progress import progress_bar
from aurora_hosting.cli.views.values import command_line, local_time
from aurora_hosting.cli.views.workflows import bundle_contents
from aurora_hosting.cli.watching import live_runs
from aurora_hosting.errors import AuroraError, InputError
from aurora_hosting.models import Difference, Pulled, VersionInfo

if TYPE_CHECKING:
    from aurora_hosting.client import Client

VersionNumber = Annotated[
    int | None, Option("--version", metavar="N", help="Default: the present one.")
]

_DIFF_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


def versions(shared: SharedFlags, name: Name) -> None:
    """List a workflow's versions, newest first."""
    with shared.client() as client:
        found = client.code.versions(name)
    has_commits = any(version.commit for version in found)
    headers = ["VERSION", "PUBLISHED", "BY", "BUNDLE", *["COMMIT", "AUTHOR"] * has_commits, "NOTE"]
    rows = (
        [
            str(version.version),
            local_time(version.published_at),
            version.published_by or "",
            version.sha256[:12],
            *[(version.commit or "")[:12], version.author or ""] * has_commits,
            _remark(version),
        ]
        for version in found
    )
    shared.answer(found, table(headers, rows))


def rollback(
    shared: SharedFlags,
    name: Name,
    version: Annotated[
        int | None, Argument(metavar="[VERSION]", help="Default: the one before.")
    ] = None,
    restart: Restart = False,
) -> None:
    """Publish an earlier version's code again. Options that flags set stay."""
    with shared.client() as client:
        client.code.rollback(name, version, restart=restart)
        workflow, current = client.workflow(name), client.code.versions(name)[0]
        warnings = client.files.notices(name)
    code = f"the code of version {current.same_as or current.version}"
    shared.say(
        f"{workflow.name} is at version {workflow.version} in {client.database}, with {code}."
    )
    note(*warnings)
    shared.answer({**vars(workflow), "warnings": warnings})


def pull(
    shared: SharedFlags,
    name: Name,
    folder: Annotated[Path, Argument(metavar="DIR", help="No file in it is overwritten.")],
    version: VersionNumber = None,
) -> None:
    """Write a workflow's exact sources into a folder."""
    with shared.client() as client, progress_bar("Downloading") as show:
        pulled = client.code.pull(name, folder, version, show)
    lines = [f"Wrote version {pulled.version} of {pulled.workflow} to {folder}.\n"]
    shared.answer(
        pulled,
        [
            *lines,
            *bundle_contents(pulled.files, ()),
            f"\nTo publish it: {_publish_command(pulled)}",
        ],
    )


def diff(
    shared: SharedFlags,
    name: Name,
    path: Source,
    version: VersionNumber = None,
    entry: Entry = None,
    command: Command = None,
    module: Module = None,
    include: Include = None,
) -> None:
    """Show how local code differs from what is published."""
    with shared.client() as client:
        found = client.code.diff(
            name, path, version, entry=entry, command=command, module=module, include=include or ()
        )
    shared.answer(found, _coloured(found) if found else ["There is no difference."])


def edit(
    shared: SharedFlags,
    name: Name,
    yes: Annotated[bool, Option("-y", "--yes", help="Save without asking.")] = False,
    restart: Restart = False,
) -> None:
    """Open a workflow's sources in $VISUAL or $EDITOR, and save them back."""
    folder = Path(tempfile.mkdtemp(prefix="aurora-edit-"))
    with shared.client() as client:
        try:
            pulled = client.code.pull(name, folder)
        except BaseException:
            shutil.rmtree(folder)
            raise
        try:
            _edit_and_save(shared, client, pulled, yes=yes, restart=restart)
        except BaseException:
            note(f"Your edit is kept in {folder}. To publish it: {_publish_command(pulled)}")
            raise
        shutil.rmtree(folder, ignore_errors=True)
        shared.answer(client.workflow(pulled.workflow))


def _edit_and_save(
    shared: SharedFlags, client: "Client", pulled: Pulled, *, yes: bool, restart: bool
) -> None:
    if len(pulled.files) > 1:
        note(f"Its other files are in {pulled.folder}")
    listed = client.code.files(pulled.workflow, pulled.version)
    # A command has no entry file, so the editor gets the folder.
    _run_editor(Path(pulled.folder, next((file.path for file in listed if file.entry), "")))
    if not (changes := client.code.changes(pulled)):
        shared.say("Nothing was changed.")
        return
    shared.say(*_coloured(changes))
    if not (yes or confirm(f"Save {pulled.workflow} to {client.database}?")):
        raise AuroraError("Nothing was saved.")
    is_service = client.workflow(pulled.workflow).options["mode"] == "always"
    if not (yes or restart or is_service) and any(
        r.started_at for r in live_runs(client, pulled.workflow)
    ):
        restart = confirm("It is running. Stop, update and restart it? Otherwise it may finish.")
    version = client.code.save(pulled, restart=restart)
    shared.say(f"Saved {pulled.workflow}, version {version}, to {client.database}.")
    if version > pulled.version + 1:
        shared.say("Someone published meanwhile. This version has their changes too.")


def _run_editor(file: Path) -> None:
    is_windows = sys.platform == "win32"
    editor = (
        os.environ.get("VISUAL") or os.environ.get("EDITOR") or ("notepad" if is_windows else "vi")
    )
    # The variable holds a command line. No shell is used, because the file's name is not trusted.
    program, *options = [word.strip('"') for word in shlex.split(editor, posix=not is_windows)]
    if not (found := shutil.which(program)):
        raise InputError(f"There is no editor {program!r}. Name one in the variable EDITOR.")
    if exit_code := subprocess.call([found, *options, str(file)], env=without_settings(os.environ)):
        raise AuroraError(f"The editor exited with code {exit_code}, so nothing was saved.")


def _coloured(found: Sequence[Difference]) -> Lines:
    lines = (line for difference in found for line in difference.diff.split("\n"))
    return (styled(line, _DIFF_COLOURS.get(line[:1], "")) for line in lines)


def _publish_command(pulled: Pulled) -> str:
    from aurora_hosting.bundles.entry_text import entry_flags

    words = ["aurora", "publish", pulled.folder, "--name", pulled.workflow]
    return command_line([*words, *entry_flags(pulled.entry)])


def _remark(version: VersionInfo) -> str:
    same = f"as version {version.same_as}" if version.same_as else ""
    changes = "with uncommitted changes" if version.uncommitted else ""
    return ", ".join(filter(None, ["current" * version.current, same, changes]))
