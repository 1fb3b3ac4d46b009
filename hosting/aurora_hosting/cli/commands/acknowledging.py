"""The command that acknowledges failures."""

from typing import Annotated

from typer import Option

from aurora_hosting.cli.flags import RunId, SharedFlags
from aurora_hosting.cli.views.values import count


def acknowledge(
    shared: SharedFlags,
    run_id: RunId,
    note: Annotated[str, Option(metavar="TEXT", help="What was done, or why nothing is needed.")],
    and_earlier: Annotated[
        bool, Option("--and-earlier", help="Also the earlier failures of its workflow.")
    ] = False,
) -> None:
    """Take a failed run off the overview, without running it again."""
    with shared.client() as client:
        done = client.acknowledge(run_id, note, and_earlier=and_earlier)
    lines = [f"Acknowledged {count(done.runs, 'failure')} of {done.workflow} in {client.database}."]
    if done.unhandled:
        lines.append(
            f"It still has {count(done.unhandled, 'unhandled failure')}. "
            f"See `aurora runs {done.workflow} --unhandled`."
        )
    shared.answer(done, lines)
