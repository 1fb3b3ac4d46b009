"""How nodes read."""

from collections.abc import Sequence

from aurora_hosting.cli.output import Lines, table
from aurora_hosting.cli.views.values import local_time, state
from aurora_hosting.models import Node


def node_table(nodes: Sequence[Node]) -> Lines:
    if not nodes:
        return ["No node has joined. Start one with `aurora-node`."]
    return table(
        ["NAME", "HOST", "ROLE", "STATE", "RUNNING", "SCORE", "TAGS", "LAST SEEN"],
        (
            [
                node.name,
                node.host,
                state(node.role),
                state(node.state),
                f"{node.running}/{node.slots}",
                str(node.score),
                ";".join(node.tags),
                local_time(node.last_seen_at),
            ]
            for node in nodes
        ),
    )
