"""T-SQL. Writing it needs no driver."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy.dialects.mssql.base import MSDialect

from aurora_hosting.store.dialects.base import Dialect
from aurora_hosting.store.statements import MAX_TEXTS, Kind, Step

GUARD_FAILED = 50409

_PARAMETER = re.compile(r"\$(\w+)\$")
_CLOCK = "DECLARE @now BIGINT = DATEDIFF_BIG(microsecond, '19700101', SYSUTCDATETIME())"
# XACT_ABORT undoes the transaction on any error or timeout, so that none is ever left open.
_OPTIONS = "SET NOCOUNT ON; SET XACT_ABORT ON"
_TEXT_TABLE_SIZES = (0, 8, 64, 256, 1000, MAX_TEXTS)
_AZURE_SQL = 5
_MAX_VALUES = 1000  # rows in one INSERT

Argument = tuple[Kind, Any]


class Batch(NamedTuple):
    sql: str
    arguments: list[Argument]


class SqlServer(Dialect):
    core = MSDialect(paramstyle="named")  # type: ignore[no-untyped-call]
    core._supports_offset_fetch = True  # else a LIMIT loses its order; it learns this by connecting
    now = "@now"
    database_name = "DB_NAME()"

    def parameter(self, name: str, kind: Kind) -> str:
        return f"${name}$"

    def table_id(self, name: str) -> str:
        return f"OBJECT_ID(N'[{self.schema}].[{name}]')"

    def rows(self, parameter: str, kinds: dict[str, Kind]) -> str:
        """Free text travels beside the JSON as parameters, and the JSON holds its number."""
        fields, selected = [], []
        for at, (name, kind) in enumerate(kinds.items()):
            is_text = kind == Kind.TEXT
            fields.append(f"[{name}] {'INT' if is_text else self.type_name(kind)} '$[{at}]'")
            lookup = f"(SELECT content FROM @texts AS texts WHERE texts.n = fields.[{name}])"
            selected.append(f"{lookup if is_text else f'fields.[{name}]'} AS [{name}]")
        source = f"OPENJSON({parameter}) WITH ({', '.join(fields)}) AS fields"
        return f"SELECT {', '.join(selected)} FROM {source}"

    def transaction_script(self, statements: Sequence[str]) -> str:
        namespace = _alone(f"CREATE SCHEMA [{self.schema}]")
        return ";\n\n".join(
            [
                # Filtered indexes need QUOTED_IDENTIFIER, which sqlcmd turns off.
                f"{_OPTIONS}; SET QUOTED_IDENTIFIER ON; SET ANSI_NULLS ON",
                "BEGIN TRANSACTION",
                f"IF SCHEMA_ID(N'{self.schema}') IS NULL {namespace}",
                *map(_alone, statements),
                "COMMIT;\n",
            ]
        )

    def create_database(self, name: str) -> str:
        """Not in Azure SQL Database, where it would choose a price tier."""
        create = _alone(f"CREATE DATABASE [{name.replace(']', ']]')}]")
        return (
            f"IF DB_ID({_quoted(name)}) IS NULL "
            f"AND CAST(SERVERPROPERTY('EngineEdition') AS INT) <> {_AZURE_SQL} {create};"
        )

    def batch(self, writes: Sequence[Step], reads: Sequence[Step]) -> Batch:
        arguments: list[Argument] = []
        texts: dict[str, int] = {}

        def bind(step: Step) -> str:
            compiled = self.compile(step.statement)
            if Kind.TEXT in compiled.row_kinds:
                rows = [_numbered(row, compiled.row_kinds, texts) for row in step.values["rows"]]
                step = step.statement(**{**step.values, "rows": rows})
            given = compiled.values(step)
            names = _PARAMETER.findall(compiled.sql)
            arguments.extend((compiled.parameters[name], given[name]) for name in names)
            sql = _PARAMETER.sub("?", compiled.sql)
            if compiled.row_kinds:
                # A hash join would scan, and lock, a table that is still small.
                sql += " OPTION (LOOP JOIN)"
            if compiled.is_guard:
                return f"{sql};\nIF @@ROWCOUNT = 0 THROW {GUARD_FAILED}, 'Guard failed.', 1"
            return sql

        transaction = ["BEGIN TRANSACTION", *map(bind, writes), "COMMIT"] if writes else []
        statements = [*transaction, *map(bind, reads)]
        prelude = Batch("", [])
        if any("@texts" in sql for sql in statements):
            prelude = _text_table(list(texts))
        sql = ";\n".join([_OPTIONS, prelude.sql + _CLOCK, *statements])
        return Batch(f"{sql};", prelude.arguments + arguments)


def _quoted(text: str) -> str:
    return "N'{}'".format(text.replace("'", "''"))


def _alone(sql: str) -> str:
    """In a batch of its own, which is compiled only once those before it have run."""
    return f"EXEC({_quoted(sql)})"


def _numbered(row: Sequence[Any], kinds: list[Kind], texts: dict[str, int]) -> list[Any]:
    return [
        texts.setdefault(value, len(texts)) if kind == Kind.TEXT and value is not None else value
        for kind, value in zip(kinds, row, strict=True)
    ]


def _text_table(texts: list[str]) -> Batch:
    """Padded to one of a few sizes, so that the server can reuse its plans."""
    size = min(size for size in _TEXT_TABLE_SIZES if size >= len(texts))
    sql = "DECLARE @texts TABLE (n INT PRIMARY KEY, content NVARCHAR(MAX));\n"
    for first in range(0, size, _MAX_VALUES):
        rows = ",".join(f"({n},?)" for n in range(first, min(first + _MAX_VALUES, size)))
        sql += f"INSERT INTO @texts VALUES {rows};\n"
    padding = [None] * (size - len(texts))
    return Batch(sql, [(Kind.TEXT, text) for text in [*texts, *padding]])
