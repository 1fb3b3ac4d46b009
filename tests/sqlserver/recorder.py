"""A pytest plugin: notes what SQLite tests would have sent to SQL Server, and what they missed."""

import importlib
import inspect
import json
import os
import pkgutil
import sys
from pathlib import Path

from aurora_hosting import store
from aurora_hosting.store.dialects.polling import ring
from aurora_hosting.store.dialects.sqlite import SqliteConnection
from aurora_hosting.store.dialects.sqlserver import SqlServer
from aurora_hosting.store.statements import Statement

dialect = SqlServer("aurora")
batches = {}
used = set()


def statements_and_verbs():
    names = [found.name for found in pkgutil.iter_modules(store.__path__, f"{store.__name__}.")]
    for module in map(importlib.import_module, [*names, ring.__module__]):
        for name, value in vars(module).items():
            if isinstance(value, Statement):
                yield f"{module.__name__}.{name}", value
            elif inspect.isfunction(value) and "database" in inspect.signature(value).parameters:
                yield f"{value.__module__}.{name}", value.__code__


def pytest_sessionstart():
    execute = SqliteConnection.execute

    def recording(self, writes, wake, reads):
        batch = dialect.batch([*writes, *ring(wake)], reads)
        batches[batch.sql] = len(batch.arguments)
        used.update(step.statement for step in [*writes, *ring(wake), *reads])
        frame = sys._getframe()
        while frame := frame.f_back:
            used.add(frame.f_code)
        return execute(self, writes, wake, reads)

    SqliteConnection.execute = recording


def pytest_sessionfinish():
    missed = sorted({name for name, value in statements_and_verbs() if value not in used})
    Path(os.environ["RECORDING"]).write_text(json.dumps({"batches": batches, "missed": missed}))
