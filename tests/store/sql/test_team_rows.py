"""The filter that limits every read to the caller's teams."""

import re

from sqlalchemy import SelectBase

from aurora_hosting.access.scope import seeing
from aurora_hosting.store.sql.statements import Terms
from aurora_hosting.store.sql.team_rows import limited_statement, owner_column
from aurora_hosting.store.workflows import definitions
from aurora_schema.tables import metadata
from tests.sqlserver.recorder import dialect, sample, statements

# The filter leaves these as they are. Code that shows their rows must find their owner first.
SHARED = """
    alert_memory alerts bundle_chunks bundles chunk_data chunk_parts chunks inbox lease machines
    nodes panels restarts tokens totals totals_lock trigger_items wakeups zone_offsets
"""


def all_reads():
    found = (one for name, one in statements().items() if not name.startswith("sql."))
    return [one for one in found if isinstance(one.build(Terms(dialect)), SelectBase)]


def test_a_new_table_belongs_to_teams_or_is_listed_as_shared():
    shared = [table.name for table in metadata.tables.values() if not owner_column(table)]
    assert sorted(shared) == sorted(f"aurora_{name}" for name in SHARED.split())


def test_no_limited_read_names_a_table_of_teams_outside_the_filter():
    owned = {table.name for table in metadata.tables.values() if owner_column(table)}
    reads = all_reads()
    assert len(reads) > 100
    for read in reads:
        sql = dialect.compile(limited_statement(read)).sql
        bare = re.findall(r"aurora\.(aurora_\w+)\b(?! AS (?:own|owner|run) WHERE)", sql)
        assert owned.isdisjoint(bare), sql


def test_every_read_works_within_a_scope(cluster):
    for name, team in {"payroll": "finance", "leads": "sales", "legacy": None}.items():
        cluster.publish(name, team=team)
        cluster.client.start(name)
    database = cluster.client._store

    with seeing(frozenset(["finance", "hr"])):
        for read in all_reads():
            database.read(sample(read))
        assert definitions.teams(database) == ["finance"]
        assert definitions.teams_by_name(database) == {"payroll": "finance"}
        assert [run.workflow for run in cluster.client.runs()] == ["payroll"]
    with seeing(frozenset()):
        assert cluster.client.workflows() == []
    assert len(cluster.client.runs()) == 3
    assert sorted(definitions.teams(database)) == ["finance", "sales"]
