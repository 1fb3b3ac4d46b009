"""Creates, checks and upgrades the schema."""

from sqlalchemy import ClauseElement, Column, MetaData, Table, select

from aurora_hosting.errors import AuroraError, DatabaseUnavailableError
from aurora_hosting.store.database import Database
from aurora_hosting.store.dialects import dialect_for
from aurora_hosting.store.dialects.base import Address
from aurora_hosting.store.statements import ConflictError, Terms, statement
from aurora_schema import NAMESPACE, REVISION, VERSION_TABLE
from aurora_schema.columns import Word


@statement
def _find_table(terms: Terms) -> ClauseElement:
    return select(terms.table_id(VERSION_TABLE))


@statement
def _revision(terms: Terms) -> ClauseElement:
    return select(Table(VERSION_TABLE, MetaData(NAMESPACE), Column("version_num", Word)))


def revision_of(database: Database) -> str | None:
    if database.read(_find_table()) == [[(None,)]]:
        return None
    [[(revision,)]] = database.read(_revision())
    return str(revision)


def upgrade_script(address: Address, revision: str | None) -> str:
    from aurora_schema.upgrade import upgrade_statements  # Alembic is slow to import

    dialect = dialect_for(address)
    return dialect.transaction_script(upgrade_statements(dialect.core, dialect.schema, revision))


def prepare(database: Database, *, upgrade: bool) -> str | None:
    """Make the schema ready for use, and return the revision that it had."""
    found = revision_of(database)
    if found == REVISION:
        return found
    name = database.address.target.describe()
    if found and found > REVISION:
        raise AuroraError(
            f"The database {name} has schema {found}, which is newer than this release's "
            f"({REVISION}). Upgrade aurora-hosting on this machine."
        )
    if found and not upgrade:
        raise AuroraError(
            f"The database {name} has schema {found}, and this release needs {REVISION}. "
            "Run `aurora db upgrade`, or start a node of this release."
        )
    try:
        database.run_script(upgrade_script(database.address, found))
    except (ConflictError, DatabaseUnavailableError):
        # The script is one transaction: of many that start at once, all but one fail.
        if revision_of(database) != REVISION:
            raise
    return found
