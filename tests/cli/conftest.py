import json
import re
import tempfile
from typing import NamedTuple

import pytest

from aurora_hosting.cli.invocation import invoke
from aurora_hosting.cli.main import app

# A test with this mark runs on the database, and again through the API of a panel.
both_ways = pytest.mark.parametrize("way", ["database", "api"])
THROUGH_THE_API = re.compile(
    r"(publish|apply|set|start|continue|retry|cancel|pause|resume|stop|delete|workflows|show|runs"
    r"|status|logs|outputs|versions|nodes|secret (set|list|delete)|pool|audit|token|approv\w+"
    r"|signal|rollback|backfill|files|upcoming|slow|acknowledge)( |$)"
)


class Result(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def temporary(tmp_path, monkeypatch):
    """Where commands make their temporary folders."""
    folder = tmp_path / "temporary"
    folder.mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder


@pytest.fixture
def aurora(local, temporary, url_login, tmp_path, monkeypatch, capsys):
    """Runs the command in this process, on the cluster `local`, and checks its exit code."""
    monkeypatch.chdir(tmp_path)
    for name, value in (
        {"ConnectionStrings__Database": local.place.connection} | url_login
    ).items():
        monkeypatch.setenv(name, value)

    def run(*arguments, code=0):
        words = list(map(str, arguments))
        capsys.readouterr()
        with monkeypatch.context() as patch:
            if url_login and not THROUGH_THE_API.match(" ".join(words)):
                patch.delenv("AURORA_URL")
                patch.setenv("ConnectionStrings__Database", local.place.connection)
            result = Result(invoke(app, "aurora", words), *capsys.readouterr())
        assert code in (None, result.code), result
        return result

    return run


@pytest.fixture
def script(tmp_path):
    def write(name, source="print('hi')"):
        (tmp_path / name).write_text(source, encoding="utf-8")
        return name

    return write
