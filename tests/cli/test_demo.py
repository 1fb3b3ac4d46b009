import hashlib
import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import psutil
import pytest

from aurora_hosting.common.examples import EXAMPLES
from tests.cli.processes import interrupt, spawn
from tests.rigs.cluster import is_gone


@pytest.fixture
def documents(tmp_path):
    (tmp_path / "documents" / "inner").mkdir(parents=True)
    (tmp_path / "documents" / "inner" / "a.txt").write_bytes(b"text")
    return tmp_path / "documents"


def test_the_demo_passes_whatever_the_users_settings(aurora, script, temporary):
    script("appsettings.json", "not JSON")
    process = spawn("demo", "--json", SchedulerOptions__Slots="bad", hostgroup="?")
    out, err = process.communicate()
    assert process.returncode == 0, err.decode()
    checks = json.loads(out)["checks"]
    assert any("did not repeat the 5 finished steps" in fact for fact in checks)
    assert any("took over" in fact for fact in checks)
    assert not list(temporary.glob("aurora-demo-*"))
    assert not Path("aurora.db").exists()


def test_an_interrupted_demo_cleans_up(temporary):
    process = spawn("demo")
    assert any(b"They elected" in line for line in process.stdout)
    family = psutil.Process(process.pid).children(recursive=True)
    assert interrupt(process)[1] == b""
    assert process.returncode == 130
    assert len(family) >= 3
    assert all(map(is_gone, family))
    assert not list(temporary.glob("aurora-demo-*"))


def test_sales_report(aurora):
    run = aurora("run", EXAMPLES / "sales_report", "--json").json
    assert run["result"]["total"] == "8701.90"
    assert "8,701.90" in Path(run["folder"], run["result"]["report"]).read_text()


@pytest.mark.skipif(sys.platform == "win32", reason="it has a shell script")
def test_nightly_batch(aurora):
    run = aurora("run", EXAMPLES / "nightly_batch", "--day", "2027-03-01", "--json").json
    report = Path(run["folder"], "outbox", "sales-2027-02-28.csv").read_text()
    assert [row.split(",")[0] for row in report.split()] == [
        "customer",
        "Bakery",
        "Garage",
        "Hotel",
    ]
    with zipfile.ZipFile(Path(run["folder"], "archive", "orders-2027-02-28.zip")) as archive:
        assert sorted(archive.namelist()) == ["north.csv", "south.csv"]


def test_folder_backup(aurora, documents):
    flags = ["-p", "source=documents", "-p", "destination=.", "--workdir", ".", "--json"]
    with zipfile.ZipFile(aurora("run", EXAMPLES / "folder_backup.py", *flags).json["result"]) as zf:
        assert zf.read("inner/a.txt") == b"text"


def test_checksums(aurora, documents):
    run = aurora("run", EXAMPLES / "checksums.py", "-p", f"folder={documents}", "--json").json
    digest = hashlib.sha256(b"text").hexdigest()
    assert Path(run["result"]).read_text() == f"{digest}  inner/a.txt\n"


def test_disk_space(aurora):
    assert "are free" in aurora("run", EXAMPLES / "disk_space.py", "--", "--least-free-mb", 0).out
    aurora("run", EXAMPLES / "disk_space.py", "--", "--least-free-mb", 10**15, code=1)


def test_an_interrupt_inside_generated_code_keeps_the_exit_code(script, tmp_path):
    script(
        "interrupted.py",
        "from aurora_hosting.cli.main import main\n"
        "from aurora_hosting.cli.demo import walkthrough\n"
        "walkthrough.run_demo = lambda with_panel: exec('raise KeyboardInterrupt')\n"
        "main()\n",
    )
    command = [sys.executable, "-m", "interrupted", "demo"]
    assert subprocess.call(command, env=os.environ | {"PYTHONPATH": str(tmp_path)}) == 130
