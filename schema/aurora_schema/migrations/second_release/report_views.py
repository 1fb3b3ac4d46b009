"""Adds the views for reports. docs/how-to/reports.md describes their columns.

People's reports depend on those columns, so a later release may only add columns at the end. It
must change a view in place (ALTER VIEW, or CREATE OR REPLACE VIEW), because DROP loses the grants.
"""

from typing import NamedTuple

from alembic.operations import Operations
from sqlalchemy import Column

from aurora_schema.columns import Micros, Name

# The steps of a pipeline are left out, or a sum would count the pipeline's time twice.
_IS_NO_STEP = "r.step IS NULL"
# A workflow that fails this condition is in no view, and nor are its runs.
_IS_REPORTED = "w.is_restoring IS NULL AND w.test_of IS NULL"


class _Syntax(NamedTuple):
    """The SQL that differs between the databases. Each `{0}` stands for an expression."""

    table: str
    time: str  # turns microseconds into a date and time without a zone
    date: str  # turns microseconds into a date
    written_date: str  # reads YYYY-MM-DD
    zone: str  # finds the time zone in stored options, and never fails
    text: str  # gives long text a length, because some drivers cannot read it without one
    real: str
    first: str  # selects the column `{0}` of the first row of `{1}`
    now: str


_SQLITE = _Syntax(
    table="{name} AS {alias}",  # With a schema, a view could not be read in an attached file.
    time="strftime('%Y-%m-%d %H:%M:%f', {0} / 1000 / 1000.0, 'unixepoch')",
    date="date({0} / 1000000, 'unixepoch')",
    written_date="{0}",
    zone="CASE WHEN json_valid({0}) THEN json_extract({0}, '$.timezone') END",
    text="{0}",
    real="CAST({0} AS REAL)",
    first="(SELECT {0} FROM {1} LIMIT 1)",
    now="(julianday('now') - 2440587.5) * 86400000000",
)
_POSTGRESQL = _Syntax(
    table='"{schema}".{name} AS {alias}',
    time="TIMESTAMP '1970-01-01' + {0} / 1000 * INTERVAL '1 millisecond'",
    date="DATE '1970-01-01' + CAST({0} / 86400000000 AS INTEGER)",
    written_date="CAST({0} AS DATE)",
    zone="""split_part(split_part({0}, '"timezone": "', 2), '"', 1)""",
    text="CAST({0} AS VARCHAR(4000))",
    real="CAST({0} AS DOUBLE PRECISION)",
    first="(SELECT {0} FROM {1} LIMIT 1)",
    now="EXTRACT(EPOCH FROM statement_timestamp()) * 1000000",
)
# DATEADD takes only an INT, so the days and the milliseconds are added one after the other.
_DAYS = "CAST({0} / 1000 / 86400000 AS INT)"
_SQL_SERVER = _Syntax(
    # Only this hint takes no row lock, whatever the database's options and the reader's isolation.
    table="[{schema}].{name} AS {alias} WITH (NOLOCK)",
    time="DATEADD(millisecond, CAST({0} / 1000 % 86400000 AS INT), "
    f"DATEADD(day, {_DAYS}, CAST('19700101' AS DATETIME2(3))))",
    date=f"DATEADD(day, {_DAYS}, CAST('19700101' AS DATE))",
    written_date="CONVERT(DATE, {0}, 23)",
    zone="CASE WHEN ISJSON({0}) = 1 THEN JSON_VALUE({0}, '$.timezone') END",
    text="CAST({0} AS NVARCHAR(4000))",
    real="CAST({0} AS FLOAT)",
    first="(SELECT TOP 1 {0} FROM {1})",
    now="DATEDIFF_BIG(microsecond, '19700101', SYSUTCDATETIME())",
)
_SYNTAXES = {"sqlite": _SQLITE, "postgresql": _POSTGRESQL, "mssql": _SQL_SERVER}


def upgrade(op: Operations, schema: str) -> None:
    op.create_table(
        "aurora_zone_offsets",
        Column("zone", Name, primary_key=True),
        Column("since", Micros, primary_key=True, autoincrement=False),
        Column("ahead", Micros, nullable=False),
        schema=schema,
    )
    dialect = op.migration_context.dialect
    views = _Views(_SYNTAXES[dialect.name], schema)
    quote = dialect.identifier_preparer.quote_identifier
    for name, (columns, source) in (
        ("aurora_report_runs", views.runs()),
        ("aurora_report_workflows", views.workflows()),
        ("aurora_report_nodes", views.nodes()),
    ):
        selected = ",\n".join(f"    {sql} AS {quote(column)}" for column, sql in columns.items())
        op.execute(f"CREATE VIEW {quote(schema)}.{name} AS SELECT\n{selected}\nFROM {source}")


class _Views:
    """Each public method returns the columns of one view, and what follows its FROM."""

    def __init__(self, syntax: _Syntax, schema: str) -> None:
        self._sql = syntax
        self._schema = schema

    def runs(self) -> tuple[dict[str, str], str]:
        length = (
            "CASE WHEN r.finished_at < r.started_at THEN 0 ELSE r.finished_at - r.started_at END"
        )
        columns = {
            "id": "r.id",
            "workflow": "w.name",
            "version": "r.version",
            "title": self._sql.text.format("r.title"),
            "status": "r.status",
            "attempt": "r.attempt",
            "exit_code": "r.exit_code",
            "node": "r.node",
            "day": self._day(),
            **self._times("r", "due_at", "created_at", "started_at", "finished_at"),
            "duration_seconds": self._sql.real.format(f"({length}) / 1000") + " / 1000",
            "parent_id": "r.parent_id",
            "retry_of": "r.retry_of",
            **self._descriptions(),
        }
        source = (
            f"{self._table('runs', 'r')}\n"
            f"JOIN {self._table('workflows', 'w')} ON w.id = r.workflow_id\n"
            f"WHERE {_IS_REPORTED} AND {_IS_NO_STEP}"
        )
        return columns, source

    def workflows(self) -> tuple[dict[str, str], str]:
        next_due = (
            f"(SELECT MIN(s.next_due_at) FROM {self._table('schedules', 's')} "
            "WHERE s.workflow_id = w.id AND s.next_due_at IS NOT NULL "
            "AND s.postponed_since IS NULL)"
        )
        last_run = self._sql.first.format(
            "r.id",
            f"{self._table('runs', 'r')} WHERE r.workflow_id = w.id AND r.finished_at IS NOT NULL "
            f"AND {_IS_NO_STEP} ORDER BY r.finished_at DESC",
        )
        columns = {
            "name": "w.name",
            **self._descriptions(),
            "paused": "CAST(w.paused AS INTEGER)",
            "timezone": self._sql.text.format(self._sql.zone.format("w.options")),
            "next_due_at": self._sql.time.format(next_due),
            "last_status": "ended.status",
            "last_finished_at": self._sql.time.format("ended.finished_at"),
            "version": "w.version",
            "published_at": self._sql.time.format("v.created_at"),
            "published_by": "v.published_by",
            "git_commit": "v.git_commit",
            "git_author": "v.git_author",
            **self._times("w", "modified_at"),
        }
        source = (
            f"{self._table('workflows', 'w')}\n"
            f"LEFT JOIN {self._table('versions', 'v')} "
            "ON v.workflow_id = w.id AND v.number = w.version\n"
            f"LEFT JOIN {self._table('runs', 'ended')} ON ended.id = {last_run}\n"
            f"WHERE {_IS_REPORTED}"
        )
        return columns, source

    def nodes(self) -> tuple[dict[str, str], str]:
        now = self._sql.now
        is_master = (
            f"EXISTS (SELECT 1 FROM {self._table('lease', 'l')} "
            f"WHERE l.holder = n.id AND l.expires_at > {now})"
        )
        state = (
            f"CASE WHEN n.state <> 'stopped' AND {now} - n.last_seen_at > n.lease THEN 'lost' "
            "WHEN n.state = 'active' AND n.disk_problem IS NOT NULL THEN 'draining' "
            "ELSE n.state END"
        )
        running = (
            f"(SELECT COUNT(*) FROM {self._table('runs', 'r')} "
            "WHERE r.node_id = n.id AND r.node_id IS NOT NULL)"
        )
        columns = {
            "name": "n.name",
            "host": "n.host",
            "machine": "COALESCE(n.machine, n.host)",
            "role": self._sql.text.format(f"CASE WHEN {is_master} THEN 'master' ELSE 'backup' END"),
            "state": self._sql.text.format(state),
            "slots": "n.slots",
            "running": f"CAST({running} AS INTEGER)",
            "platform": "n.platform",
            "python": "n.python",
            "release": "n.release",
            **self._times("n", "started_at", "last_seen_at"),
        }
        # Each start of a node makes a row, and only the newest has the name's key.
        return columns, f"{self._table('nodes', 'n')}\nWHERE n.name_key IS NOT NULL"

    def _day(self) -> str:
        """Return the run's stored day, or else the date of its due time in its zone."""
        zone = self._sql.zone.format("COALESCE(r.options, w.options)")
        ahead = self._sql.first.format(
            "z.ahead",
            f"{self._table('zone_offsets', 'z')} "
            f"WHERE z.zone = {zone} AND z.since <= r.due_at ORDER BY z.since DESC",
        )
        local = self._sql.date.format(f"(r.due_at + COALESCE({ahead}, 0))")
        stored = self._sql.written_date.format("r.day")
        return f"CASE WHEN r.day IS NULL THEN {local} ELSE {stored} END"

    def _descriptions(self) -> dict[str, str]:
        return {
            "team": "w.team",
            "owner": "w.owner",
            "labels": self._sql.text.format("w.labels"),
            "description": self._sql.text.format("w.description"),
        }

    def _times(self, alias: str, *columns: str) -> dict[str, str]:
        return {column: self._sql.time.format(f"{alias}.{column}") for column in columns}

    def _table(self, name: str, alias: str) -> str:
        return self._sql.table.format(schema=self._schema, name=f"aurora_{name}", alias=alias)
