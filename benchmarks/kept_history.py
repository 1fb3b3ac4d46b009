"""Seeds a large history once, and gives each measurement a copy of it."""

import hashlib
import inspect
import shutil
import sys
from contextlib import contextmanager

from sqlalchemy.schema import CreateIndex, CreateTable

from aurora_schema.tables import metadata
from benchmarks import history
from tests.rigs.cluster import Place
from tests.rigs.postgres import Postgres

KINDS = ("PostgreSQL", "SQLite")


@contextmanager
def seeded(kind, size, scratch, keep=None):
    """A database with `size`, the arguments of `history.seed`. `keep` is a folder for reuse.

    Its history ends when it was seeded, so delete the folder to measure on a later day.
    """
    saved = keep and keep / "-".join(map(str, [kind, *size, _fingerprint()]))
    opened = _postgresql if kind == "PostgreSQL" else _sqlite
    if saved and saved.exists():
        with opened(scratch, saved) as (place, _):
            yield place
        return
    with opened(scratch, None) as (place, stopped):
        print(f"Seeding {kind}.", file=sys.stderr)
        history.seed(place, *size)
        if saved:
            with stopped() as files:
                shutil.copytree(files, partial := keep / f"{saved.name}.part", dirs_exist_ok=True)
            partial.rename(saved)
        yield place


def _fingerprint():
    """Changes with the schema and the way of seeding, which makes the kept databases useless."""
    tables = metadata.tables.values()
    parts = [*map(CreateTable, tables), *(CreateIndex(i) for one in tables for i in one.indexes)]
    text = "".join([*sorted(map(str, parts)), inspect.getsource(history)])
    return hashlib.sha256(text.encode()).hexdigest()[:8]


@contextmanager
def _sqlite(scratch, saved):
    files = scratch / "sqlite"
    shutil.copytree(saved, files) if saved else files.mkdir()

    @contextmanager
    def stopped():
        yield files

    yield Place(f"sqlite:///{files / 'aurora.db'}"), stopped


@contextmanager
def _postgresql(scratch, saved):
    with Postgres() as postgres:
        files = postgres.folder / "data"

        @contextmanager
        def stopped():
            postgres.execute("CHECKPOINT")
            postgres.crash()
            yield files
            postgres.start()

        place = Place(postgres.new_database())
        if saved:
            with stopped():
                _replace_data(files, saved)
        yield place, stopped


def _replace_data(files, saved):
    """All but the server's settings, which have its port."""
    settings, owner = (files / "postgresql.conf").read_text(), files.owner()
    shutil.rmtree(files)
    shutil.copytree(saved, files)
    (files / "postgresql.conf").write_text(settings)
    for path in (files, *files.rglob("*")):
        shutil.chown(path, owner)
