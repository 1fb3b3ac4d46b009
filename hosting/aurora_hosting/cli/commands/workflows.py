"""Commands that publish, change and show workflows."""

from typing import Annotated

from typer import Argument, Option

from aurora_hosting.bundles.jobs import PIPELINE
from aurora_hosting.cli.commands.triggers import trigger_table
from aurora_hosting.cli.flags import (
    Command,
    Entry,
    EnvFile,
    Include,
    Module,
    Name,
    Platforms,
    ReplaceValues,
    Requirements,
    Reset,
    Restart,
    ScriptArguments,
    SharedFlags,
    Source,
    Text,
    confirm_at_terminal,
)
from aurora_hosting.cli.option_flags import ExecutionFlags
from aurora_hosting.cli.output import note
from aurora_hosting.cli.progress import progress_bar
from aurora_hosting.cli.views.declared_steps import declared_steps, summary_of
from aurora_hosting.cli.views.runs import run_table
from aurora_hosting.cli.views.values import command_line, count
from aurora_hosting.cli.views.workflows import (
    bundle_contents,
    skip_table,
    workflow_details,
    workflow_groups,
    workflow_table,
)
from aurora_hosting.cli.watching import NOT_ENDED, live_runs, wait_briefly
from aurora_hosting.errors import InputError
from aurora_hosting.options.declarations import ENTRY_FORMS

RECENT = 10


def publish(
    shared: SharedFlags,
    options: ExecutionFlags,
    arguments: ScriptArguments,
    path: Source,
    name: Annotated[
        Text, Option("--name", metavar="NAME", help="Default: the function's, file's or folder's.")
    ] = None,
    entry: Entry = None,
    command: Command = None,
    module: Module = None,
    include: Include = None,
    requirements: Requirements = None,
    embed: Annotated[
        bool | None, Option("--embed/--no-embed", help="Carry its wheels. Default: as before.")
    ] = None,
    platform: Platforms = None,
    relock: Annotated[bool, Option("--relock", help="Take the newest packages that fit.")] = False,
    restart: Restart = False,
    paused: Annotated[bool, Option("--paused", help="Start nothing until it is resumed.")] = False,
    reset: Reset = False,
    env_file: EnvFile = None,
    yes: ReplaceValues = False,
) -> None:
    """Store a script, folder or bundle as a workflow.

    A flag overrides the code's @workflow(...), and stays in force until --reset.
    """
    with shared.client() as client, progress_bar("Uploading") as show:
        published = client.publish(
            path,
            name=name,
            entry=entry,
            command=command,
            module=module,
            include=include or (),
            requirements=requirements,
            embed=platform or embed,
            relock=relock,
            restart=restart,
            on_progress=show,
            paused=paused,
            reset=reset,
            env_file=env_file,
            replace_env=yes or confirm_at_terminal,
            args=arguments,
            **options.keywords(),
        )
    unchanged = "" if published.new_version else " Its code is unchanged."
    shared.say(
        f"Published {published.name}, version {published.version}, to {client.database}.{unchanged}"
    )
    lines = ["", *bundle_contents(published.files, published.left_out)]
    lines += ["", *workflow_details(published)]
    if stopped := published.restarted:
        lines.append(f"Stopped {count(len(stopped), 'run')}, to start again on this version.")
    note(*published.warnings)
    if run := published.queued_run:
        lines.append(f"Run {run} is queued. Follow it with `aurora logs {run} --follow`.")
    shared.answer(published, lines)


def set_options(
    shared: SharedFlags,
    options: ExecutionFlags,
    arguments: ScriptArguments,
    name: Name,
    reset: Reset = False,
    unset: Annotated[
        list[str] | None,
        Option(metavar="ENTRY", help=f"Remove one of {ENTRY_FORMS}."),
    ] = None,
    env_file: EnvFile = None,
    yes: ReplaceValues = False,
) -> None:
    """Change a workflow's options, from its next run on.

    The value `none` lifts a limit, and --reset goes back to the code's options.
    """
    if arguments is None and not (options.keywords() or reset or unset or env_file):
        raise InputError("Give an option to set, such as --retries 3. See `aurora set --help`.")
    with shared.client() as client:
        workflow = client.set(
            name,
            reset=reset,
            unset=unset or (),
            env_file=env_file,
            replace_env=yes or confirm_at_terminal,
            args=arguments,
            **options.keywords(),
        )
    shared.say(f"Set the options of {workflow.name} in {client.database}.")
    shared.answer(workflow, ["", *workflow_details(workflow)])


def pause(shared: SharedFlags, name: Name) -> None:
    """Start no new runs of a workflow."""
    with shared.client() as client:
        workflow = client.pause(name)
    shared.say(f"Paused {workflow.name} in {client.database}. Runs that have begun go on.")
    shared.answer(workflow)


def resume(shared: SharedFlags, name: Name) -> None:
    """Let a paused or stopped workflow run again."""
    with shared.client() as client:
        workflow = client.resume(name)
    shared.say(f"Resumed {workflow.name} in {client.database}.")
    shared.answer(workflow, ["", *workflow_details(workflow)])


def stop(shared: SharedFlags, name: Name) -> None:
    """Pause a workflow and cancel its live runs."""
    with shared.client() as client:
        before = live_runs(client, name)
        name = client.stop(name).name
        remaining = [run for run in wait_briefly(client, live_runs(client, name)) if not run.ended]
        runs = [client.run(run) for run in before]
        workflow = client.workflow(name)
    undo = command_line(["aurora", "resume", name])
    shared.say(f"Stopped {name} in {client.database}. It is paused until `{undo}`.")
    if remaining:
        shared.say(f"{count(len(remaining), 'run')} did not end yet. {NOT_ENDED}")
    shared.answer(workflow, ["", *run_table(runs)] if runs else [])


def delete(shared: SharedFlags, name: Name) -> None:
    """Delete a workflow with its versions and history."""
    with shared.client() as client:
        workflow = client.workflow(name)
        followers = client.insight.workflow(workflow.name).followers
        client.delete(workflow.name)
    shared.say(f"Deleted {workflow.name} and its history from {client.database}.")
    if followers:
        shared.say(f"These ran after it, and it no longer starts them: {', '.join(followers)}.")
    shared.answer(workflow)


def list_workflows(
    shared: SharedFlags,
    words: Annotated[
        list[str] | None,
        Argument(
            metavar="[WORD]...", help="Parts of the name, description, owner, team or labels."
        ),
    ] = None,
    owner: Annotated[Text, Option("--owner", metavar="WHO", help="Only this owner's.")] = None,
    label: Annotated[
        list[str] | None, Option("--label", metavar="LABEL", help="Only with this. Repeatable.")
    ] = None,
    team: Annotated[Text, Option("--team", metavar="NAME", help="Only this team's.")] = None,
    group_by: Annotated[Text, Option(metavar="owner|label|team", help="Group them.")] = None,
) -> None:
    """List the workflows.

    As an owner, a label or a team, `none` finds the workflows that have none.
    """
    from aurora_hosting.insight.workflow_search import check_grouping, grouped, values_of

    by = None if group_by is None else check_grouping(group_by)
    with shared.client() as client:
        workflows = client.workflows(
            " ".join(words or ()), owner=owner, label=label or (), team=team
        )
    if not workflows and (words or owner or label or team):
        shared.answer([], ["No workflow matches."])
    elif workflows and by:
        groups = grouped(workflows, lambda workflow: values_of(workflow, by))
        listed = [{"name": name, "workflows": members} for name, members in groups.items()]
        shared.answer(listed, workflow_groups(by, groups))
    else:
        shared.answer(workflows, workflow_table(workflows))


def show(shared: SharedFlags, name: Name) -> None:
    """Show a workflow's options, due times and recent runs."""
    with shared.client() as client:
        workflow = client.workflow(name)
        runs = client.insight.runs(workflow.name, limit=RECENT, brief=not shared.json)
        skips = client.skips(workflow.name, RECENT)
        triggers = client.triggers.list(workflow.name)
        steps = client.code.steps(name, workflow.version) if workflow.kind == PIPELINE else []
    lines = [*workflow_details(workflow), "", *([*declared_steps(steps), ""] if steps else [])]
    lines += run_table(runs) if runs else ["It has no runs."]
    if triggers:
        lines += ["", *trigger_table(triggers)]
    if skips:
        lines += ["", *skip_table(skips)]
    lists = {"runs": runs, "skips": skips, "triggers": triggers}
    shared.answer({**vars(workflow), **lists, "steps": [*map(summary_of, steps)]}, lines)
