"""The panel with 2,000 workflows and a million runs, over HTTP: python -m benchmarks.panel

A page's time is that of all its requests, one after the other, in the least role that sees it.
To time another page, add a line to `pages`. Seeding takes most of the time, so `--keep FOLDER`
seeds only once. Each measurement then works on a copy.
"""

import argparse
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime, timedelta
from itertools import product
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlencode

import httpx

from aurora_hosting import Client
from aurora_hosting.insight.timing.slow import MOST_SEARCHED
from aurora_hosting.store.cluster import lease, nodes, snapshot
from aurora_hosting.store.reports.totals import DAY
from aurora_hosting.store.runs import assigning, attempts
from aurora_hosting.store.sql.database import Database
from aurora_hosting.store.sql.dialects.base import Address
from aurora_hosting.store.sql.digests import fresh_key
from benchmarks.history import NODES, SMALL_TEAM, TEAMS, name_of
from benchmarks.kept_history import KINDS, seeded
from tests.rigs.postgres import free_port
from tests.rigs.waiting import until

SPANS = {"year": 365, "month": 30, "day": 1}
RUNNING, QUEUED = 100, 1000
PAGE = 50
BUSY, QUIET = name_of(3), name_of(150)
TEAM_NAMES = "/api/teams"  # Every page asks for these, and does not wait for the answer.


class Page(NamedTuple):
    route: str | None  # what follows #/ in the panel; None for what only programs ask
    paths: list[str]
    role: str = "viewer"
    count: str | None = None  # asked only if the last of `paths` finds more than a page


def _with_query(path, **query):
    return f"{path}{'&' if '?' in path else '?'}{urlencode(query)}" if query else path


def pages(busy, quiet, entry, run, day="2027-03-31", has_slow_card=True):
    """What a browser asks on opening each page. `run` has ended, in one attempt and with no log."""

    def listing(route, team=None):
        own = {"team": team} if team else {}
        paths = [_with_query(f"/api/{route}", limit=PAGE + 1, **own)]
        if not route.startswith("runs"):
            choices = ["/api/workflow-choices"] * route.startswith("workflows")
            return Page(_with_query(route, **own), paths + choices)
        choices = [_with_query("/api/workflow-names", **own), "/api/nodes"]  # asked only once
        count = _with_query(f"/api/{route.replace('runs', 'runs/count', 1)}", **own)
        return Page(_with_query(route, **own), choices + paths, count=count)

    workflow, timeline = f"workflows/{busy}", "/api/timeline?hours=24"
    activity = [
        f"/api/{workflow}{rest}" for rest in ("", "/skips?limit=5", "/triggers", "/durations")
    ]
    activity += [f"/api/runs?limit=51&workflow={busy}"]
    source = ("", "/versions", "/versions/1/files", f"/versions/1/files/{entry}")
    of_run = ("", "/tasks?limit=5000", "/children?limit=200", "/outputs")
    of_run += ("/logs?limit=10000", "/logs/stream")
    overview = ["/api/overview", *["/api/slow?limit=5"] * has_slow_card]
    return {
        "Overview": Page("", [*overview, f"{timeline}&limit=150"]),
        "Overview of 24 hours": Page("?hours=24", [*overview, timeline]),
        "Tonight": Page("tonight", ["/api/upcoming"]),
        "Slow runs": Page("slow", ["/api/slow"]),
        "Workflows": listing("workflows"),
        "Workflows by text": listing("workflows?search=sales+report"),
        "Workflows by status": listing("workflows?status=Error"),
        "Workflows in groups": Page(
            "workflows?group=label",
            ["/api/workflow-groups?limit=51&by=label", "/api/workflow-choices"],
        ),
        "A workflow": Page(workflow, activity, count=f"/api/runs/count?workflow={busy}"),
        "Its options": Page(f"{workflow}/options", [f"/api/{workflow}"]),
        "Its source": Page(f"{workflow}/source", [f"/api/{workflow}{s}" for s in source], "admin"),
        "Runs": listing("runs"),
        "Runs of a quiet workflow": listing(f"runs?workflow={quiet}"),
        "Runs that are queued": listing("runs?status=New"),
        "Runs that failed": listing("runs?status=Error"),
        "Runs of a quiet workflow that failed": listing(f"runs?workflow={quiet}&status=Error"),
        "Runs that are unhandled": listing("runs?status=Unhandled"),
        "Runs of a quiet workflow that are unhandled": listing(
            f"runs?workflow={quiet}&status=Unhandled"
        ),
        "Runs of a day": listing(f"runs?day={day}"),
        "Runs of a team": listing("runs", TEAMS[3]),
        "Runs of a team that failed": listing("runs?status=Error", TEAMS[3]),
        "Runs of a small team": listing("runs", SMALL_TEAM),
        "Runs on a node": listing(f"runs?node={NODES[2]}"),
        "Runs on a node that has none": listing("runs?node=new"),
        "Runs by a common title": listing("runs?title=order+9"),
        "Runs by a title that none has": listing("runs?title=invoice"),
        "A run": Page(f"runs/{run}", [f"/api/runs/{run}{rest}" for rest in of_run]),
        "Nodes": Page("nodes", ["/api/nodes", "/api/cluster"]),
        "Audit log": listing("audit")._replace(role="admin"),
        "Tokens": Page("tokens", ["/api/tokens"], "admin"),
    }


def lists_for_programs(runs, days):
    middle = datetime.now(UTC) - timedelta(days=days / 2)
    since, until = (f"{middle + timedelta(hours=hours):%Y-%m-%dT%H:%M:%SZ}" for hours in (0, 1))
    paths = {
        "all workflows": "/api/workflows",
        "1,000 runs from the middle": f"/api/runs?before={runs // 2}&limit=1000",
        "runs of an hour in the middle": f"/api/runs?since={since}&until={until}",
        "the names of the teams": TEAM_NAMES,
        "/metrics": "/metrics",
    }
    return {f"API: {name}": Page(None, [path]) for name, path in paths.items()}


def make_lively(place, client):
    """Nodes with runs on them and a queue, as rows only, so that nothing else uses the CPU."""
    with closing(Database(Address.of(place.settings), 60)) as database:
        for name in NODES:
            profile = nodes.NodeFacts(
                fresh_key(), 16, 0, 80, DAY, name, 1, "Linux", "3.12", "1", None
            )
            nodes.join(database, profile, name, list(TEAMS))
        seen, joined = nodes.list_nodes(database)
        lease.take_if_free(database, joined[0].id, DAY, seen)
        for number in range(RUNNING):
            run, node = client.start(name_of(number)), joined[number % len(joined)]
            fence = snapshot.read_cluster(database).fence
            assigning.assign(database, fence, [assigning.Placement(run.id, 0, node.id)], [])
            attempts.begin(database, node, {(run.id, 1): "folder"})
    client.start_many(name_of(1), [{}] * QUEUED)


@contextmanager
def panel(place, folder):
    port = free_port()
    command = [sys.executable, "-m", "aurora_hosting", "panel", "--port", str(port)]
    variables = {**os.environ, **place.environment}

    def is_up():
        with suppress(httpx.TransportError):
            return http.get("/healthz").is_success

    with (
        subprocess.Popen(command, env=variables, cwd=folder, stdout=subprocess.DEVNULL) as server,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False) as http,
    ):
        try:
            http.timeout = 60
            until(is_up, 60)
            yield http
        finally:
            server.terminate()


def median_ms(http, page, token, rounds):
    times, headers = [], {"Authorization": f"Bearer {token}"}
    for _ in range(rounds):
        started = time.perf_counter()
        for path in page.paths:
            answer = http.get(path, headers=headers).raise_for_status()
        if page.count and len(answer.json()) > PAGE:
            http.get(page.count, headers=headers).raise_for_status()
        times.append((time.perf_counter() - started) * 1000)
    return statistics.median(times)


def measure(place, folder, days, given):
    with Client(settings=place.settings) as client:
        make_lively(place, client)
        tokens = {role: client.tokens.create(role, role).token for role in ("viewer", "admin")}
        [source] = client.code.files(BUSY, 1)
        middle = client.run(given.runs // 2)
    timed = pages(
        BUSY, QUIET, source.path, middle.id, middle.day, given.runs / days <= MOST_SEARCHED
    )
    timed |= lists_for_programs(given.runs, days)
    with panel(place, folder) as http:
        return {
            name: median_ms(http, page, tokens[page.role], given.rounds)
            for name, page in timed.items()
            if re.search(given.pages, name, re.IGNORECASE)
        }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workflows", type=int, default=2000, help="at least 200")
    parser.add_argument("--runs", type=int, default=1_000_000)
    parser.add_argument("--rounds", type=int, default=21)
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="for the seeded databases")
    parser.add_argument("--pages", default="", metavar="REGEX", help="only pages with such a name")
    parser.add_argument("--databases", nargs="+", choices=KINDS, default=KINDS)
    parser.add_argument("--spans", nargs="+", choices=SPANS, default=SPANS)
    given, columns = parser.parse_args(), {}
    for span, kind in product(given.spans, given.databases):
        size = given.workflows, given.runs, SPANS[span]
        with (
            tempfile.TemporaryDirectory() as folder,
            seeded(kind, size, Path(folder), given.keep) as place,
        ):
            columns[f"{kind}, in a {span}"] = measure(place, folder, SPANS[span], given)
    print(f"| Median ms | {' | '.join(columns)} |\n|---|{'---|' * len(columns)}")
    for name in next(iter(columns.values())):
        print(f"| {name} | {' | '.join(f'{column[name]:.0f}' for column in columns.values())} |")


if __name__ == "__main__":
    main()
