"""Serves the panel for `aurora demo --panel`, and starts more workflows to show in it."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from aurora_config.panel import PanelOptions
from aurora_hosting.cli.demo.batch import add_days
from aurora_hosting.cli.demo.sandbox import Sandbox
from aurora_hosting.common.examples import EXAMPLES
from aurora_hosting.web.address import link_to, url_of
from aurora_hosting.web.server import Server


def start_more_workflows(sandbox: Sandbox) -> None:
    """Start more days of the pipeline, repeating workflows, a failure, and a run to approve."""
    add_days(sandbox)
    client, patterns = sandbox.client, EXAMPLES / "patterns"
    client.set("disk_space", repeat="20s")
    client.resume("disk_space")
    client.publish(Path(__file__).with_name("sync_orders.py"))
    client.publish(patterns / "approval.py")
    client.start("approval", request=17)
    client.publish(patterns / "branches.py", workdir=str(sandbox.folder), retries=0)
    client.start("storage_report", folders=["documents", "drive", "photos"])


@contextmanager
def serving_panel(sandbox: Sandbox) -> Iterator[str]:
    """Serve the panel on a free local port, and yield a one-time sign-in link."""
    server = Server(sandbox.settings.model_copy(update={"panel": PanelOptions(port=0)}))
    thread = threading.Thread(target=server.serve_forever, name="panel", daemon=True)
    thread.start()
    try:
        yield link_to(url_of(server.options), sandbox.client.tokens.create_link().token)
    finally:
        server.stop()
        thread.join()
