"""Column types that mean the same on SQLite, PostgreSQL and SQL Server.

Migrations use them too, so a type here never changes: add another.
"""

from typing import Any

from sqlalchemy import VARBINARY, BigInteger, Integer, LargeBinary, Unicode, text

# SQLite generates keys only for a column that is declared INTEGER.
Id = BigInteger().with_variant(Integer(), "sqlite")
# Microseconds, since 1970 UTC for an instant. No driver rounds them, and their sums are portable.
Micros = BigInteger()
# Names, keys and titles are compared by a hex digest, which no collation can misjudge.
Digest = Unicode(64)
Word = Unicode(20)
Name = Unicode(255)
LongText = Unicode()
Bytes = LargeBinary().with_variant(VARBINARY(), "mssql")


def only_where(condition: str) -> dict[str, Any]:
    """The options that make an index partial."""
    return {f"{name}_where": text(condition) for name in ("sqlite", "postgresql", "mssql")}
