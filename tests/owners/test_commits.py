"""What a version records of the Git commit that it was published from."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from aurora_hosting import Client
from aurora_hosting.store.workflows.versions import Commit
from aurora_hosting.workflows.commits import Repositories
from tests.cli.conftest import both_ways

pytestmark = pytest.mark.skipif(not shutil.which("git"), reason="Git is not installed")

AUTHOR = "Zoë Test <zoe@example.com>"


class Repository:
    def __init__(self, folder):
        self.folder = folder
        folder.mkdir(exist_ok=True)
        self.git("init")

    def git(self, *words):
        identity = ["-c", "user.name=Zoë Test", "-c", "user.email=zoe@example.com"]
        command = ["git", *identity, "-c", "commit.gpgsign=false", *map(str, words)]
        ended = subprocess.run(command, cwd=self.folder, capture_output=True, check=True)
        return ended.stdout.decode().strip()

    def write(self, name, text):
        (file := self.folder / name).parent.mkdir(exist_ok=True)
        file.write_text(text, encoding="utf-8")
        return file

    def commit(self):
        self.git("add", ".")
        self.git("commit", "--allow-empty", "-m", "A change")
        return self.git("rev-parse", "HEAD")


@pytest.fixture
def repository(tmp_path):
    return Repository(tmp_path / "repository")


def commit_of(path, *files):
    return Repositories().commit_of(path, files or [path.name])


@both_ways
def test_a_version_keeps_its_commit_through_a_rollback_and_a_move(aurora, local, repository, way):
    def history(client=local.client):
        return [(v.commit, v.author, v.uncommitted) for v in client.code.versions("job")][::-1]

    script = repository.write("job.py", "print(1)")
    first = repository.commit()
    aurora("publish", script)
    second = repository.commit()
    assert not aurora("publish", script, "--json").json["new_version"]
    repository.write("job.py", "print(2)")
    aurora("apply", repository.folder)
    local.client.code.edit("job", 2, {"job.py": "print(3)"})
    aurora("rollback", "job", 1)
    clean, changed = (first, AUTHOR, False), (second, AUTHOR, True)
    assert history() == [clean, changed, (None, None, None), clean]

    versions, entries = local.client.code.versions("job"), local.client.audit("job")
    assert [version.published_by for version in versions] == [entry.actor for entry in entries]
    assert ("(API)" in versions[0].published_by) == (way == "api")
    assert f"commit {first[:12]}" in entries[0].detail
    line = aurora("versions", "job").out.splitlines()[3]
    assert all(part in line for part in (second[:12], AUTHOR, "with uncommitted changes"))

    aurora("export", "all.zip")
    aurora("restore", "all.zip", "--db", other := f"sqlite:///{local.folder / 'other.db'}")
    with Client(other) as moved:
        assert moved.code.versions("job") == versions


def test_only_the_published_files_count_as_uncommitted(repository):
    script, folder = repository.write("job.py", ""), repository.folder / "app"
    assert commit_of(script) is None  # The repository has no commit yet.
    for name in ("app/main.py", "app/größe 1.py", "other.py", "tracked.awfc"):
        repository.write(name, name)
    repository.write(".gitignore", "ignored.*")
    head, files = repository.commit(), ["main.py", "größe 1.py"]
    for name in ("other.py", "app/notes.txt", "app/ignored.py", "ignored.awfc"):
        repository.write(name, "new")
    assert commit_of(script) == commit_of(folder, *files) == Commit(head, AUTHOR, False)
    assert commit_of(folder, *files, "notes.txt").uncommitted
    assert commit_of(folder, *files, "ignored.py").uncommitted
    assert commit_of(repository.folder / "tracked.awfc", "main.py").id == head
    assert commit_of(repository.folder / "ignored.awfc", "main.py") is None
    repository.write("app/größe 1.py", "new")
    assert commit_of(folder, *files).uncommitted
    (folder / "größe 1.py").unlink()
    assert commit_of(folder, "main.py").uncommitted
    assert not commit_of(script).uncommitted


def test_each_kind_of_checkout_gives_its_commit_with_and_without_git(
    repository, tmp_path, monkeypatch
):
    repository.write("job.py", "")
    older = repository.commit()
    repository.git("worktree", "add", "-b", "side", tmp_path / "linked")
    repository.git("pack-refs", "--all")
    head = repository.commit()
    repository.git("clone", "--depth", "1", repository.folder.as_uri(), tmp_path / "build")
    repository.git("-C", tmp_path / "build", "checkout", "--detach")
    (repository.folder / "broken" / ".git").mkdir(parents=True)
    heads = {"repository": head, "linked": older, "build": head}
    monkeypatch.setenv("GIT_DIR", str(repository.folder / ".git"))  # as in a hook
    for facts in ((AUTHOR, False), (None, None)):
        for name, commit in heads.items():
            assert commit_of(tmp_path / name / "job.py") == Commit(commit, *facts)
        assert commit_of(repository.write("broken/job.py", "")) is None
        assert commit_of(tmp_path / "outside.py") is None
        monkeypatch.setenv("PATH", "")


@pytest.mark.skipif(sys.platform == "win32", reason="It uses a shell script.")
def test_no_program_of_the_repository_runs_and_its_index_stays(repository, tmp_path):
    script, trace = repository.write("job.py", "1"), tmp_path / "trace"
    repository.write(".gitattributes", "*.py filter=own")
    head = repository.commit()
    program = repository.write(".git/hooks/post-index-change", f'#!/bin/sh\necho "$0" >> {trace}\n')
    program.chmod(0o755)
    for key in ("core.fsmonitor", "filter.own.clean", "filter.own.process"):
        repository.git("config", key, program)
    repository.git("config", "filter.own.required", "true")
    os.utime(script, (1, 1))  # Git must now read the file to compare it.
    index = (repository.folder / ".git" / "index").read_bytes()
    assert commit_of(script) == Commit(head, AUTHOR, False)
    assert not trace.exists()
    assert (repository.folder / ".git" / "index").read_bytes() == index
    subprocess.run(["git", "status"], cwd=repository.folder, capture_output=True, check=False)
    assert trace.exists()


def test_apply_asks_git_once_for_all_workflows(local, repository, monkeypatch):
    for number in range(6):
        repository.write(f"job{number}.py", f"print({number})")
    head, started, run = repository.commit(), [], subprocess.run
    monkeypatch.setattr(subprocess, "run", lambda *a, **k: started.append(a) or run(*a, **k))
    for _ in range(2):  # With no new version, it does not ask at all.
        applied = local.client.apply(repository.folder)
        assert len(started) == 4
    assert [local.client.code.versions(one.name)[0].commit for one in applied] == [head] * 6


def test_the_server_takes_no_commit_from_its_own_folder(local, temporary, admin):
    Repository(temporary).commit()
    assert admin.post("/api/workflows?name=job", content="print(1)").is_success
    edit = {"base_version": 1, "files": {"main.py": "print(2)"}}
    assert admin.put("/api/workflows/job/source", json=edit).is_success
    versions = admin.get("/api/workflows/job/versions").json()
    actor = local.client.audit("job")[0].actor
    assert [(one["commit"], one["published_by"]) for one in versions] == [(None, actor)] * 2

    sent = {"name": "job", "sha256": versions[0]["sha256"], "size": 0, "source": "here"}
    for commit, status in (
        ({"id": "a" * 40, "author": "A"}, 201),
        ({"id": "main"}, 422),
        ({"id": "a" * 40, "author": "A\0"}, 422),
    ):
        line = json.dumps({"workflow": {**sent, "commit": commit}})
        assert admin.post("/api/publish", content=line).status_code == status
