"""Limits every read to the rows of the caller's teams.

The statement is compiled again, with a filtered subquery in the place of each table that belongs
to teams. So no statement has to remember the filter, and a new table gets it from its columns.
"""

import json
from collections.abc import Collection
from functools import cache
from typing import Any

from sqlalchemy import ClauseElement, Dialect, Table
from sqlalchemy.sql.compiler import SQLCompiler

from aurora_hosting.store.sql.statements import Kind, Query, Statement, Terms
from aurora_schema.tables import metadata, runs, workflows

PARAMETER = "visible_teams"


def limited(query: Query, teams: Collection[str]) -> Query:
    values = {**query.values, PARAMETER: json.dumps([[team] for team in sorted(teams)])}
    return Query(limited_statement(query.statement), values)


@cache
def limited_statement(statement: Statement) -> Statement:
    return Statement(statement.build, is_limited=True)


def owner_column(table: Table) -> str | None:
    """Return the column that decides a row's team, or None if all teams share the table."""
    if metadata.tables.get(table.key) is not table:  # A trigger watches a table of the user's.
        return None
    if "team" in table.c:
        return "team"
    for name in ("workflow_id", "run_id", "owner_id"):
        if name in table.c and not table.c[name].nullable:
            return name
    return "workflow" if table.name == "aurora_problems" else None


def compile_limited(
    clause: ClauseElement, dialect: Dialect, terms: Terms, **options: Any
) -> SQLCompiler:
    teams = terms.rows_sql(PARAMETER, {"team": Kind.DIGEST})
    compiler: Any = dialect.statement_compiler

    class Limiting(compiler):  # type: ignore[misc]
        def visit_table(self, table: Table, asfrom: bool = False, **given: Any) -> Any:
            if not (asfrom and (column := owner_column(table))):
                return super().visit_table(table, asfrom=asfrom, **given)
            is_visible = f"{self._team(column)} IN ({teams})"
            if column != "team":
                # The planner expects most rows to pass `<>`, so it does not sort all for a LIMIT.
                is_visible = f"CASE WHEN {is_visible} THEN 1 ELSE 0 END <> 0"
            rows = f"(SELECT * FROM {self._name(table)} AS own WHERE {is_visible})"
            alias = given.get("enclosing_alias")
            return (
                rows if alias is not None and alias.element is table else f"{rows} AS {table.name}"
            )

        def visit_column(self, column: Any, *others: Any, **given: Any) -> Any:
            """Leave out the schema, because the table's name now stands for a subquery."""
            sql = super().visit_column(column, *others, **given)
            if isinstance(column.table, Table) and owner_column(column.table):
                return sql[max(sql.rfind(f"{column.table.name}."), 0) :]
            return sql

        def _name(self, table: Table) -> Any:
            return super().visit_table(table, asfrom=True)

        def _team(self, column: str) -> str:
            """Return the team of the row `own`.

            It is looked up for each row, so the planner keeps the index that the statement was
            written for, and the cost does not grow with the number of workflows.
            """
            if column == "team":
                return "own.team"
            if column == "workflow":
                is_owner = "owner.name = own.workflow AND owner.test_of IS NULL"
            elif column == "workflow_id":
                is_owner = "owner.id = own.workflow_id"
            else:
                run = f"{self._name(runs)} AS run WHERE run.id = own.{column}"
                is_owner = f"owner.id = (SELECT run.workflow_id FROM {run})"
            # A collation may find two names equal, and the subquery must return one value.
            team = "MIN(owner.team)" if column == "workflow" else "owner.team"
            return f"(SELECT {team} FROM {self._name(workflows)} AS owner WHERE {is_owner})"

    return Limiting(dialect, clause, **options)
