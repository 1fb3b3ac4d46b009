"""The tables of workflows, their versions and their bundles."""

from sqlalchemy import BigInteger, Boolean, Column, Index, Integer, Table

from aurora_schema.columns import Bytes, Digest, Id, LongText, Micros, Name, Team, only_where
from aurora_schema.tables.base import metadata

workflows = Table(
    "aurora_workflows",
    metadata,
    Column("id", Id, primary_key=True),
    Column("name", Name, nullable=False),
    Column("name_key", Digest, nullable=False),
    Column("revision", BigInteger, nullable=False),  # counts edits, so that none is overwritten
    Column("version", Integer, nullable=False),
    Column("source", LongText, nullable=False),
    Column("timezone", Name, nullable=False),  # the time zone of the first publisher
    Column("overrides", LongText, nullable=False),
    Column("options", LongText, nullable=False),  # the options in the code, plus the overrides
    Column("parameters", LongText, nullable=False),
    Column("title", LongText),  # the title that scheduled runs get
    Column("title_key", Digest),
    Column("concurrency", Integer, nullable=False),  # a copy of the option, for use in SQL
    Column("deadline", Micros),  # a copy of the option, for use in SQL
    Column("paused", Boolean, nullable=False),
    Column("modified_at", Micros, nullable=False),
    Column("is_restoring", Integer),  # 1 until its restore finishes, or someone edits it
    Column("project", LongText),  # the options that a project file gives it
    Column("files_revision", BigInteger),  # grows with each change of its kept files
    Column("files_node", Name),  # the node that has a kept file that is not stored
    Column("team", Team),  # a copy of the option, for use in SQL
    # These three are copies of the options, for use in SQL.
    Column("description", LongText),
    Column("owner", Name),
    Column("labels", LongText),  # separated by "; "
    Index("aurora_workflows_team", "team", **only_where("team IS NOT NULL")),
    # Set on the hidden workflow of a test run. It is the `name_key` of the name that is tested.
    Column("test_of", Digest),
    Index("aurora_workflows_tests", "test_of", **only_where("test_of IS NOT NULL")),
    Index("aurora_workflows_name", "name_key", unique=True),
    Index("aurora_workflows_deadline", "deadline", **only_where("deadline IS NOT NULL")),
    sqlite_autoincrement=True,
)

versions = Table(
    "aurora_versions",
    metadata,
    Column("workflow_id", BigInteger, primary_key=True, autoincrement=False),
    Column("number", Integer, primary_key=True, autoincrement=False),
    Column("sha256", Digest, nullable=False),
    Column("declared", LongText, nullable=False),
    Column("options", LongText, nullable=False),  # the declared options, plus the overrides
    Column("parameter_schema", LongText),
    Column("requires_python", LongText),
    Column("job", LongText),  # what runs; NULL for a version that release 0.1.0 published
    Column("packages", LongText),
    # The package lock that a node made, if the publisher could not reach a package index.
    Column("node_lock", LongText),
    Column("created_at", Micros, nullable=False),
    Column("pipeline", LongText),  # the steps, as in the manifest; NULL unless it is a pipeline
    Column("published_by", Name),  # NULL for a version that release 0.1.0 published
    Column("git_commit", Digest),
    Column("git_author", Name),
    Column("git_uncommitted", Integer),  # 1 if the files differed from the commit; NULL if unknown
    Index("aurora_versions_bundle", "sha256"),
)

# The report views find a run's day with these, because SQLite and SQL Server lack the IANA zones.
zone_offsets = Table(
    "aurora_zone_offsets",
    metadata,
    Column("zone", Name, primary_key=True),
    Column("since", Micros, primary_key=True, autoincrement=False),
    Column("ahead", Micros, nullable=False),  # how far the zone is ahead of UTC from then on
)

# A bundle's row is written after its chunks, so a bundle that has a row is complete.
bundles = Table(
    "aurora_bundles",
    metadata,
    Column("sha256", Digest, primary_key=True),
    Column("upload", Digest, nullable=False),
    Column("chunks", Integer, nullable=False),
    Column("used_at", Micros, nullable=False),
)

bundle_chunks = Table(
    "aurora_bundle_chunks",
    metadata,
    Column("upload", Digest, primary_key=True),
    Column("number", Integer, primary_key=True, autoincrement=False),
    Column("created_at", Micros, nullable=False),
    Column("content", Bytes, nullable=False),
)
