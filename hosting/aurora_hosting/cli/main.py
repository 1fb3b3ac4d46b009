"""The `aurora` command. A command imports what is slow to load only when it runs."""

import sys
from typing import Annotated

import typer

from aurora_hosting import __version__
from aurora_hosting.cli.commands import (
    alerts,
    authoring,
    calendar,
    cluster,
    code,
    demo,
    doctor,
    profiles,
    runs,
    secrets,
    service,
    state,
    triggers,
    workflows,
)
from aurora_hosting.cli.invocation import invoke, new_app
from aurora_hosting.cli.options import Connection
from aurora_hosting.cli.wiring import add_command, spread

app = new_app("Publish Python code into a database, and let a cluster of nodes run it.")


def _print_version(is_asked: bool) -> None:
    if is_asked:
        print(f"aurora {__version__}")
        raise typer.Exit


@app.callback(invoke_without_command=True, epilog="New here? Try `aurora demo`.")
@spread
def _root(
    context: typer.Context,
    connection: Connection,
    version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Print the version."
        ),
    ] = False,
) -> None:
    _group(context, connection)


def _group(context: typer.Context, connection: Connection) -> None:
    context.obj = connection.over(context.obj)
    if context.invoked_subcommand is None:
        print(context.get_help())


def _add_group(name: str, description: str) -> typer.Typer:
    group = new_app(description)
    group.callback(invoke_without_command=True)(spread(_group))
    app.add_typer(group, name=name)
    return group


add_command(app, "demo", demo.demo)
add_command(app, "init", authoring.init)
add_command(app, "run", authoring.run)
add_command(app, "build", authoring.build)
add_command(app, "next", calendar.list_due_times)
add_command(app, "publish", workflows.publish)
add_command(app, "apply", code.apply)
add_command(app, "set", workflows.set_options)
add_command(app, "pause", workflows.pause)
add_command(app, "resume", workflows.resume)
add_command(app, "stop", workflows.stop)
add_command(app, "delete", workflows.delete)
add_command(app, "workflows", workflows.list_workflows)
add_command(app, "show", workflows.show)
add_command(app, "versions", code.versions)
add_command(app, "rollback", code.rollback)
add_command(app, "pull", code.pull)
add_command(app, "diff", code.diff)
add_command(app, "edit", code.edit)
add_command(app, "start", runs.start)
add_command(app, "cancel", runs.cancel)
add_command(app, "retry", runs.retry)
add_command(app, "backfill", calendar.backfill)
add_command(app, "signal", runs.signal)
add_command(app, "runs", runs.list_runs)
add_command(app, "status", runs.status)
add_command(app, "logs", runs.logs)
add_command(app, "nodes", cluster.list_nodes)
add_command(_add_group("node", "Change a node."), "tags", cluster.set_tags)
add_command(_add_group("db", "Look after the database."), "upgrade", cluster.upgrade)
_secret = _add_group("secret", "Keep secrets for workflows, encrypted.")
add_command(_secret, "set", secrets.set_secret)
add_command(_secret, "list", secrets.list_secrets)
add_command(_secret, "delete", secrets.delete)
add_command(_secret, "new-key", secrets.new_key)
add_command(_secret, "rotate", secrets.rotate)
triggers.register(_add_group("trigger", "Start workflows from files, rows and other runs."))
_alert = _add_group("alert", "Tell people when something is wrong.")
add_command(_alert, "add", alerts.add)
add_command(_alert, "list", alerts.list_channels)
add_command(_alert, "test", alerts.try_channels)
add_command(_alert, "remove", alerts.remove)
_state = _add_group("state", "Read and change the values that workflows share.")
add_command(_state, "list", state.list_entries)
add_command(_state, "get", state.get)
add_command(_state, "set", state.set_value)
add_command(_state, "delete", state.delete)
add_command(app, "doctor", doctor.doctor)
_service = _add_group("service", "Run a node as a service of this machine.")
add_command(_service, "install", service.install)
add_command(_service, "health", service.health)
_profile = _add_group("profile", "Remember connections by name.")
add_command(_profile, "add", profiles.add)
add_command(_profile, "list", profiles.list_profiles)
add_command(_profile, "use", profiles.use)
add_command(_profile, "remove", profiles.remove)


def main() -> None:
    sys.exit(invoke(app, "aurora", sys.argv[1:]))
