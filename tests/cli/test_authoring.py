import json
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from tests.cli.processes import interrupt, spawn
from tests.rigs.cluster import is_gone

CASES = json.loads((Path(__file__).parents[1] / "cases" / "cron.json").read_text("utf-8"))


def test_init_writes_a_workflow_whose_test_passes(aurora):
    aurora("init", "new")
    subprocess.run([sys.executable, "-m", "pytest", "-q", "new"], check=True)
    assert aurora("run", "new/hello.py", "-p", "name=Ada", "--json").json["result"] == "Hello, Ada!"
    assert aurora("publish", "new/hello.py", "--json").json["retries"] == 3


def test_init_never_overwrites(aurora, script):
    script("test_hello.py", "mine")
    assert "exists already" in aurora("init", code=2).err
    assert Path("test_hello.py").read_text() == "mine"
    assert not Path("hello.py").exists()


def test_run_passes_arguments_and_environment_and_leaves_nothing(aurora, script, temporary):
    script("sibling.py", "")
    script("job.py", "import os, sys, sibling; print(sys.argv[1:], os.environ['A'])")
    assert aurora("run", "job.py", "--env", "A=b=c", "--", "--json", "--").out == (
        "['--json', '--'] b=c\n"
    )
    assert not list(temporary.glob("aurora-run-*"))
    assert not Path("aurora.db").exists()


def test_run_fails_for_a_file_that_would_not_travel(aurora, script):
    script("data.txt")
    script("job.py", "open('data.txt').close()")
    assert "FileNotFoundError" in aurora("run", "job.py", "--json", code=1).json["error"]
    aurora("run", "job.py", "--include", "data.txt")


def test_run_applies_the_declared_timeout(aurora, script):
    source = "@workflow(timeout='200ms')\ndef main(): time.sleep(60)"
    script("slow.py", f"import time\nfrom aurora_workflows import workflow\n{source}")
    assert "after 0.2 s" in aurora("run", "slow.py", "--json", code=1).json["error"]


def test_an_interrupt_ends_a_local_run(aurora, script, temporary):
    process = spawn("run", script("job.py", "import os, time; print(os.getpid()); time.sleep(99)"))
    executor = psutil.Process(int(process.stdout.readline()))
    assert b"ended Cancelled" in interrupt(process)[1]
    assert process.returncode == 130
    assert is_gone(executor)
    assert not list(temporary.glob("aurora-run-*"))


def test_a_built_bundle_runs_and_publishes(aurora, script):
    assert aurora("build", script("job.py"), "-o", "j.awfc", "--json").json["files"] == ["job.py"]
    assert aurora("run", "j.awfc").out == "hi\n"
    assert aurora("publish", "j.awfc", "--json").json["name"] == "job"


@pytest.mark.parametrize("case", [c for c in CASES if "next" in c], ids=lambda case: case["name"])
def test_next(aurora, case):
    flags = ["--timezone", case["timezone"], "--after", case["after"], "--count", len(case["next"])]
    assert aurora("next", case["cron"], *flags, "--json").json == case["next"]
