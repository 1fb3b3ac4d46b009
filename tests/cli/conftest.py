import json
import tempfile
from typing import NamedTuple

import pytest

from aurora_hosting.cli.invocation import invoke
from aurora_hosting.cli.main import app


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
def aurora(local, temporary, tmp_path, monkeypatch, capsys):
    """Runs the command in this process, on the database of `local`, and checks its exit code."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ConnectionStrings__Database", local.place.connection)

    def run(*arguments, code=0):
        capsys.readouterr()
        result = Result(invoke(app, "aurora", list(map(str, arguments))), *capsys.readouterr())
        assert result.code == code, result
        return result

    return run


@pytest.fixture
def script(tmp_path):
    def write(name, source="print('hi')"):
        (tmp_path / name).write_text(source, encoding="utf-8")
        return name

    return write
