"""The `aurora` command. Each subcommand imports slow modules only when it runs."""

from typing import Annotated

import typer

from aurora_hosting import __version__
from aurora_hosting.cli.commands import (
    acknowledging,
    alerts,
    applying,
    approvals,
    audit,
    authoring,
    calendar,
    cluster,
    code,
    continuing,
    demo,
    doctor,
    files,
    importing,
    outputs,
    panel,
    pools,
    profiles,
    runs,
    secrets,
    service,
    state,
    timing,
    transfer,
    triggers,
    workflows,
)
from aurora_hosting.cli.flags import AccessFlags
from aurora_hosting.cli.invocation import new_app, run_program
from aurora_hosting.cli.registration import add_command, add_group, enter_group, expand_flag_groups

app = new_app("Publish scripts and pipelines into a database, and let nodes run them.")


def _print_version(is_asked: bool) -> None:
    if is_asked:
        print(f"aurora {__version__}")
        raise typer.Exit


@app.callback(invoke_without_command=True, epilog="New here? Try `aurora demo`.")
@expand_flag_groups
def _root(
    context: typer.Context,
    connection: AccessFlags,
    version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Print the version."
        ),
    ] = False,
) -> None:
    enter_group(context, connection)


add_command(app, "demo", demo.demo)
add_command(app, "init", authoring.init)
add_command(app, "run", authoring.run)
add_command(app, "build", authoring.build)
add_command(app, "next", calendar.list_due_times)
add_command(app, "publish", workflows.publish)
add_command(app, "apply", applying.apply)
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
add_command(app, "continue", continuing.continue_run)
add_command(app, "acknowledge", acknowledging.acknowledge)
add_command(app, "backfill", calendar.backfill)
add_command(app, "signal", runs.signal)
add_command(app, "approvals", approvals.list_approvals)
add_command(app, "approve", approvals.approve)
add_command(app, "runs", runs.list_runs)
add_command(app, "upcoming", timing.upcoming)
add_command(app, "slow", timing.slow)
add_command(app, "status", runs.status)
add_command(app, "logs", runs.logs)
add_command(app, "outputs", outputs.outputs)
add_command(app, "audit", audit.audit)
cluster.register(app)
panel.register(app)
importing.register(app)
transfer.register(app)
_secret = add_group(app, "secret", "Keep secrets for workflows, encrypted.")
add_command(_secret, "set", secrets.set_secret)
add_command(_secret, "list", secrets.list_secrets)
add_command(_secret, "delete", secrets.delete)
add_command(_secret, "new-key", secrets.new_key)
add_command(_secret, "rotate", secrets.rotate)
triggers.register(add_group(app, "trigger", "Start workflows from files, rows and other runs."))
pools.register(add_group(app, "pool", "Limit the runs of several workflows together."))
_alert = add_group(app, "alert", "Tell people when something is wrong.")
add_command(_alert, "add", alerts.add)
add_command(_alert, "list", alerts.list_channels)
add_command(_alert, "test", alerts.try_channels)
add_command(_alert, "remove", alerts.remove)
_state = add_group(app, "state", "Read and change the values that workflows share.")
add_command(_state, "list", state.list_entries)
add_command(_state, "get", state.get)
add_command(_state, "set", state.set_value)
add_command(_state, "delete", state.delete)
files.register(add_group(app, "files", "Read and change the files that a workflow keeps."))
add_command(app, "doctor", doctor.doctor)
_service = add_group(app, "service", "Run a node as a service of this machine.")
add_command(_service, "install", service.install)
add_command(_service, "health", service.health)
_profile = add_group(app, "profile", "Remember connections by name.")
add_command(_profile, "add", profiles.add)
add_command(_profile, "list", profiles.list_profiles)
add_command(_profile, "use", profiles.use)
add_command(_profile, "remove", profiles.remove)


def main() -> None:
    run_program(app, "aurora")
