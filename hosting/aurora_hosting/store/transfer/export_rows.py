"""Defines the rows of an export. They refer to each other by key, because ids differ."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from sqlalchemy import (
    Boolean,
    ClauseElement,
    Column,
    ColumnElement,
    Integer,
    Table,
    case,
    false,
    insert,
    literal,
    select,
    true,
)

from aurora_hosting.store.access.tokens import TokenKind
from aurora_hosting.store.sql.database import Database
from aurora_hosting.store.sql.statements import Kind, Query, Statement, Terms, no_row
from aurora_schema import tables
from aurora_schema.columns import Digest, Word
from aurora_schema.tables import tokens
from aurora_schema.tables.run_tables import is_no_test
from aurora_workflows._protocol.batches import batches

Row = dict[str, Any]

MOST_ROWS = 1000
MOST_CHARACTERS = 2 << 20


@dataclass(frozen=True, eq=False)
class Part:
    """The exported columns of one table.

    The columns' names are part of the file format, so a new column must be listed in `optional`.
    """

    name: str
    table: Table
    key: str  # the column that is unique among the rows of one parent
    others: str  # the other exported columns, separated by spaces
    stamp: str | None = None  # Two rows with the same key are the same if this column matches.
    parent: "tuple[Part, str] | None" = None  # the parent, and the column that holds its id
    fresh: Mapping[str, int] = field(default_factory=dict)  # values for unexported columns
    optional: Sequence[str] = ()  # columns that a file of an earlier release lacks
    only: Sequence[ColumnElement[bool]] = ()
    page: int = 50
    is_new: bool = False  # A file of an earlier release lacks the whole part.

    @cached_property
    def columns(self) -> dict[str, Column[Any]]:
        """Return the columns by their names, with the parent's key first."""
        own = [self.table.c[name] for name in (self.key, *self.others.split())]
        above = [self.parent[0].key_column] if self.parent else []
        return {column.name: column for column in [*above, *own]}

    @property
    def key_column(self) -> Column[Any]:
        return self.table.c[self.key]

    @cached_property
    def kinds(self) -> dict[str, Kind]:
        return {name: _kind(column) for name, column in self.columns.items()}

    @cached_property
    def read_page(self) -> Statement:
        return Statement(self._page)

    @cached_property
    def _insert_missing(self) -> Statement:
        return Statement(self._missing)

    def insert_query(self, rows: Iterable[Row]) -> Query:
        """Return an insert that skips each row whose key is taken or whose parent is missing."""
        return self._insert_missing(rows=[[_plain(row[n]) for n in self.columns] for row in rows])

    def bad_field(self, row: Row) -> str | None:
        """Return the first field that is missing, or whose value does not fit its column."""
        if row.get(self.key) is None:
            return self.key
        return next(
            (name for name, c in self.columns.items() if not _fits(c, row.get(name, ...))), None
        )

    def _page(self, terms: Terms) -> ClauseElement:
        is_number = self.kinds[self.key] == Kind.INTEGER
        after = terms.integer("after") if is_number else terms.digest("after")
        found = select(*self.columns.values()).where(self.key_column > after, *self.only)
        if self.parent:
            parent, link = self.parent
            is_parent = parent.key_column == terms.digest("parent")
            found = found.where(is_parent, self.table.c[link] == parent.table.c.id)
        return found.order_by(self.key_column).limit(self.page)

    def _missing(self, terms: Terms) -> ClauseElement:
        given = terms.rows(**self.kinds)
        values: dict[str, Any] = {name: literal(value) for name, value in self.fresh.items()}
        for name, column in self.columns.items():
            if column.table is self.table:
                as_switch = case((given.c[name] == 1, true()), else_=false())
                values[name] = as_switch if isinstance(column.type, Boolean) else given.c[name]
        same, joined = [self.key_column == given.c[self.key]], []
        if self.parent:
            parent, link = self.parent
            values[link] = parent.table.c.id
            same.append(self.table.c[link] == parent.table.c.id)
            joined.append(parent.key_column == given.c[parent.key])
        source = select(*values.values()).where(*joined, no_row(*same))
        return insert(self.table).from_select(list(values), source)


WORKFLOWS = Part(
    "workflows",
    tables.workflows,
    "name_key",
    "name version source timezone overrides options parameters title title_key concurrency "
    "deadline paused modified_at project team description owner labels",
    optional=["project", "team", "description", "owner", "labels"],
    stamp="modified_at",
    fresh={"revision": 1, "is_restoring": 1},
    only=[is_no_test(tables.workflows)],
)
VERSIONS = Part(
    "versions",
    tables.versions,
    "number",
    "sha256 declared options parameter_schema requires_python packages node_lock created_at "
    "pipeline job published_by git_commit git_author git_uncommitted",
    optional=["pipeline", "job", "published_by", "git_commit", "git_author", "git_uncommitted"],
    parent=(WORKFLOWS, "workflow_id"),
)
TRIGGERS = Part(
    "triggers",
    tables.triggers,
    "trigger_key",
    "after_key is_declared is_held created_at fired_at problem problem_at spec position",
    parent=(WORKFLOWS, "workflow_id"),
    fresh={"revision": 0, "is_delayed": 0},
)
TRIGGER_ITEMS = Part(
    "trigger_items",
    tables.trigger_items,
    "item_key",
    "fingerprint file_id touched_at gone_at changed_at",
    parent=(TRIGGERS, "trigger_id"),
    optional=["changed_at"],
    page=MOST_ROWS,
)
SECRETS = Part(
    "secrets",
    tables.secrets,
    "name_key",
    "name key_id workflows sealed modified_at team",
    optional=["team"],
    stamp="modified_at",
)
STATE = Part(
    "state",
    tables.state,
    "state_key",
    "name content token expires_at modified_at team",
    optional=["team"],
    stamp="token",
)
CHANNELS = Part(
    "channels",
    tables.channels,
    "name_key",
    "name kind workflows shown_url url created_at secret team approver",
    optional=["secret", "team", "approver"],
    stamp="created_at",
    fresh={"next_try_at": 0, "failures": 0},
)
TOKENS = Part(
    "tokens",
    tokens,
    "name_key",
    "name kind role secret_hash created_at expires_at used_at grants",
    optional=["grants"],
    stamp="secret_hash",
    only=[tokens.c.kind == TokenKind.TOKEN.value],  # Browser sessions are not exported.
)
POOLS = Part("pools", tables.pools, "name_key", "name size team", stamp="size", is_new=True)
# These are read and written as whole sets, and a file that has none lacks the part.
KEPT_FILES = Part(
    "kept_files",
    tables.kept_files,
    "path_key",
    "path kind size mode modified_ns content_key node target",
    parent=(WORKFLOWS, "workflow_id"),
)
STANDALONE = (POOLS, SECRETS, STATE, CHANNELS, TOKENS)
PARTS = (WORKFLOWS, VERSIONS, TRIGGERS, TRIGGER_ITEMS, *STANDALONE)


def rows_of(database: Database, part: Part, parent: str | None = None) -> Iterator[Row]:
    after: int | str = 0 if part.kinds[part.key] == Kind.INTEGER else ""
    switches = [name for name, column in part.columns.items() if isinstance(column.type, Boolean)]
    while True:
        [page] = database.read(part.read_page(after=after, parent=parent))
        for values in page:
            row = dict(zip(part.columns, values, strict=True))
            after = row[part.key]
            yield row | {name: bool(row[name]) for name in switches}
        if len(page) < part.page:
            return


def row_batches(rows: Iterable[Row]) -> Iterator[list[Row]]:
    """Yield the rows in batches that each fit in one transaction."""
    return batches(rows, MOST_ROWS, size_of=_characters, size=MOST_CHARACTERS)


def _characters(row: Row) -> int:
    return sum(len(value) for value in row.values() if isinstance(value, str))


def _kind(column: Column[Any]) -> Kind:
    if isinstance(column.type, Boolean | Integer):
        return Kind.INTEGER
    return Kind.DIGEST if column.type in (Digest, Word) else Kind.TEXT


def _plain(value: object) -> object:
    return int(value) if isinstance(value, bool) else value


def _fits(column: Column[Any], value: object) -> bool:
    if value is None:
        return bool(column.nullable)
    if type(value) is not column.type.python_type:
        return False
    if isinstance(value, str):
        return len(value) <= (getattr(column.type, "length", None) or len(value))
    return isinstance(value, int) and abs(value) < 2 ** (31 if type(column.type) is Integer else 63)
