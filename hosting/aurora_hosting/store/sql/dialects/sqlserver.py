"""Writes the T-SQL for SQL Server. It needs no driver."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from aurora_hosting.store.sql.dialects.base import MIGRATION_LOCK_TIMEOUT, SqlDialect
from aurora_hosting.store.sql.dialects.sqlserver_compiler import TransactSql
from aurora_hosting.store.sql.statements import Kind, Query
from aurora_schema.tables import metadata

GUARD_FAILED = 50409
ERROR_COLUMN = "caught_error"
# This change needs exclusive access. Without the ROLLBACK it waits until all other sessions end.
SNAPSHOT = "READ_COMMITTED_SNAPSHOT ON WITH ROLLBACK IMMEDIATE"
ASYNC_STATISTICS = "AUTO_UPDATE_STATISTICS_ASYNC ON"

_PARAMETER = re.compile(r"\$(\w+)\$")
_CLOCK = "DECLARE @now BIGINT = DATEDIFF_BIG(microsecond, '19700101', SYSUTCDATETIME())"
# XACT_ABORT undoes the transaction on any error or timeout, so that none is ever left open.
_OPTIONS = "SET NOCOUNT ON; SET XACT_ABORT ON"
# An error comes back as a row. On Linux pyodbc reports only the first message of a failed call,
# and that can be a warning, such as 8153 after an aggregate over NULLs.
_CATCH = (
    "BEGIN CATCH IF @@TRANCOUNT > 0 ROLLBACK; "
    f"SELECT ERROR_NUMBER() AS {ERROR_COLUMN}, ERROR_MESSAGE(); END CATCH"
)
_AZURE_SQL = 5
_ESCALATION_DISABLED = 1
# pyodbc asks the server for the type of each None, in a round trip of its own.
# To avoid that, a NULL is written as one of these variables, which are never set.
_NULLS = {kind: f"@no_{kind.name.lower()}" for kind in Kind}
# All texts of a batch are one parameter, so its SQL and its plan do not depend on their count.
# Each begins with its number, and ~ separates them. In a text, ~ is written ^1 and ^ is written ^0.
_DIGITS = 7
_EXACT = "COLLATE Latin1_General_BIN2"
_TEXT_TABLE = (
    "DECLARE @texts TABLE (n INT PRIMARY KEY, content NVARCHAR(MAX));\n"
    f"INSERT INTO @texts SELECT CAST(LEFT(piece, {_DIGITS}) AS INT), "
    f"REPLACE(REPLACE(SUBSTRING(piece, {_DIGITS + 1}, DATALENGTH(piece)) {_EXACT}, "
    "N'^1', N'~'), N'^0', N'^') "
    "FROM (SELECT CAST(value AS NVARCHAR(MAX)) AS piece "
    f"FROM STRING_SPLIT(? {_EXACT}, N'~')) AS pieces"
)

Argument = tuple[Kind, Any]


class Batch(NamedTuple):
    sql: str
    arguments: list[Argument]
    marks_commit: bool = False  # If True, the first result signals that the writes committed.


class SqlServer(SqlDialect):
    core = TransactSql(paramstyle="named")  # type: ignore[no-untyped-call]
    now = "@now"
    database_name = "DB_NAME()"

    def parameter(self, name: str, kind: Kind) -> str:
        return f"${name}$"

    def table_id(self, name: str) -> str:
        return f"OBJECT_ID(N'[{self.schema}].[{name}]')"

    def rows(self, parameter: str, kinds: dict[str, Kind]) -> str:
        """Return a SELECT over the JSON rows.

        A text is sent outside the JSON, in `@texts`, and the JSON holds the text's number.
        """
        fields, selected = [], []
        for at, (name, kind) in enumerate(kinds.items()):
            is_text = kind == Kind.TEXT
            fields.append(f"[{name}] {'INT' if is_text else self.type_name(kind)} '$[{at}]'")
            lookup = f"(SELECT content FROM @texts AS texts WHERE texts.n = fields.[{name}])"
            selected.append(f"{lookup if is_text else f'fields.[{name}]'} AS [{name}]")
        source = f"OPENJSON({parameter}) WITH ({', '.join(fields)}) AS fields"
        return f"SELECT {', '.join(selected)} FROM {source}"

    def transaction_script(self, statements: Sequence[str]) -> str:
        namespace = _in_own_batch(f"CREATE SCHEMA [{self.schema}]")
        return ";\n\n".join(
            [
                # Filtered indexes need QUOTED_IDENTIFIER, which sqlcmd turns off.
                f"{_OPTIONS}; SET QUOTED_IDENTIFIER ON; SET ANSI_NULLS ON",
                f"SET LOCK_TIMEOUT {MIGRATION_LOCK_TIMEOUT}",
                "BEGIN TRANSACTION",
                f"IF SCHEMA_ID(N'{self.schema}') IS NULL {namespace}",
                *map(_in_own_batch, statements),
                *(self._forbid_escalation(table.name) for table in metadata.tables.values()),
                "COMMIT;\n",
            ]
        )

    def _forbid_escalation(self, table: str) -> str:
        """Return SQL that turns off lock escalation for the table.

        One large statement could otherwise lock the whole table, and so block every node.
        """
        setting = f"SELECT lock_escalation FROM sys.tables WHERE object_id = {self.table_id(table)}"
        change = f"ALTER TABLE [{self.schema}].[{table}] SET (LOCK_ESCALATION = DISABLE)"
        return f"IF ({setting}) <> {_ESCALATION_DISABLED} {_in_own_batch(change)}"

    def create_database(self, name: str) -> str:
        """Return a script that creates the database if it is missing, and sets its options.

        The script does nothing in Azure SQL Database, where creating a database chooses a price
        tier. It ignores an option that cannot be set: the database still works, and a node reports
        the option.
        """
        changes = "".join(
            f"BEGIN TRY {_in_own_batch(alter_database(name, option))} END TRY "
            "BEGIN CATCH END CATCH;\n"
            for option in (SNAPSHOT, ASYNC_STATISTICS)
        )
        return (
            f"IF DB_ID({_quoted(name)}) IS NULL "
            f"AND CAST(SERVERPROPERTY('EngineEdition') AS INT) <> {_AZURE_SQL} BEGIN\n"
            f"BEGIN TRY {_in_own_batch(f'CREATE DATABASE {_bracketed(name)}')} END TRY "
            f"BEGIN CATCH THROW; END CATCH;\n{changes}END;"
        )

    def batch(self, writes: Sequence[Query], reads: Sequence[Query]) -> Batch:
        arguments: list[Argument] = []
        texts = {"": 0}

        def bind(query: Query) -> str:
            compiled = self.compile(query.statement)
            if Kind.TEXT in compiled.row_kinds:
                rows = [_numbered(row, compiled.row_kinds, texts) for row in query.values["rows"]]
                query = query.statement(**{**query.values, "rows": rows})
            given = compiled.values(query)

            def marker(parameter: re.Match[str]) -> str:
                kind, value = compiled.parameters[parameter[1]], given[parameter[1]]
                if value is None:
                    return _NULLS[kind]
                arguments.append((kind, value))
                return "?"

            sql = _PARAMETER.sub(marker, compiled.sql)
            if compiled.row_kinds:
                # A hash join would scan, and lock, a table that is still small.
                sql += " OPTION (LOOP JOIN)"
            if compiled.is_guard:
                return f"{sql};\nIF @@ROWCOUNT = 0 THROW {GUARD_FAILED}, 'Guard failed.', 1"
            return sql

        marks_commit = bool(writes and reads)
        transaction = ["BEGIN TRANSACTION", *map(bind, writes), "COMMIT"] if writes else []
        body = ";\n".join([*transaction, *["SELECT 1"] * marks_commit, *map(bind, reads)])
        prelude = [_OPTIONS]
        prelude += [
            f"DECLARE {name} {self.type_name(kind)}"
            for kind, name in _NULLS.items()
            if name in body
        ]
        if "@texts" in body:
            prelude.append(_TEXT_TABLE)
            arguments.insert(0, (Kind.TEXT, _packed(texts)))
        sql = ";\n".join([*prelude, _CLOCK, "BEGIN TRY\n" + body, f"END TRY {_CATCH};"])
        return Batch(sql, arguments, marks_commit)


def alter_database(name: str, option: str) -> str:
    return f"ALTER DATABASE {_bracketed(name)} SET {option}"


def _bracketed(name: str) -> str:
    return f"[{name.replace(']', ']]')}]"


def _quoted(text: str) -> str:
    return "N'{}'".format(text.replace("'", "''"))


def _in_own_batch(sql: str) -> str:
    """Wrap the SQL in EXEC, so that it is compiled only after earlier statements have run."""
    return f"EXEC({_quoted(sql)})"


def _numbered(row: Sequence[Any], kinds: list[Kind], texts: dict[str, int]) -> list[Any]:
    return [
        texts.setdefault(value, len(texts)) if kind == Kind.TEXT and value is not None else value
        for kind, value in zip(kinds, row, strict=True)
    ]


def _packed(texts: dict[str, int]) -> str:
    return "~".join(
        f"{number:0{_DIGITS}}{text.replace('^', '^0').replace('~', '^1')}"
        for text, number in texts.items()
    )
