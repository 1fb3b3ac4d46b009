import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from aurora_hosting.errors import AuroraError
from aurora_hosting.service import nssm, systemd
from aurora_hosting.service.plan import Plan, plan_service
from tests.deploy.passwords import POSTGRES, SQL_SERVER

UNIT = Path(__file__).parents[2] / "systemd" / "aurora-node.service"

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="systemd is Linux's")


@pytest.fixture(autouse=True)
def units(tmp_path, monkeypatch):
    """No test reaches the machine's own services."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PROGRAMDATA", str(tmp_path))
    monkeypatch.setattr(systemd, "UNITS", tmp_path / "units")
    systemd.UNITS.mkdir()
    return systemd.UNITS


@pytest.fixture(autouse=True)
def windows(monkeypatch):
    """Notes commands in place of running them. Those with a word in `failing` fail."""

    def succeeds(command, output=None):
        succeeds.commands.append(command)
        return not succeeds.failing & set(command)

    succeeds.commands, succeeds.failing = [], {"query"}
    monkeypatch.setattr(nssm, "_succeeds", succeeds)
    return succeeds


def test_the_default_unit_is_the_projects_file():
    usual = plan_service()
    plan = Plan(usual.name, None, ["/opt/aurora/bin/aurora-node"], usual.stop_seconds, False)
    assert systemd.definition(plan) == UNIT.read_text()


@on_linux
def test_install_writes_what_print_shows(aurora, units):
    Path("appsettings.json").write_text('{"SchedulerOptions:ShutdownGraceSeconds": 600}')
    shown = aurora("service", "install", "--print").out
    assert "TimeoutStopSec=615\n" in shown
    assert f"--config={Path.cwd()}/appsettings.json" in shown
    assert not list(units.iterdir())
    assert "SQLite file of its own" in aurora("service", "install").out
    assert "--replace" in aurora("service", "install", "--slots", 2, code=2).err
    assert (units / "aurora-node.service").read_text() == shown
    aurora("service", "install", "--slots", 2, "--replace")
    assert "--slots=2" in (units / "aurora-node.service").read_text()


@on_linux
@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd is not installed")
def test_systemd_accepts_the_unit(aurora, units):
    aurora("service", "install", "--tags", "a;b", "--db", r"Server=a\b;Database=100%z $x")
    unit = units / "aurora-node.service"
    assert r'"--db=Server=a\\b;Database=100%%z $$x"' in unit.read_text()
    result = subprocess.run(["systemd-analyze", "verify", unit], capture_output=True, text=True)
    assert (result.returncode, unit.name in result.stderr) == (0, False), result.stderr


def test_the_planned_command_starts_a_node(local):
    plan = plan_service("finance", tags="A, b", connection="sqlite:///aurora.db")
    local.spawn(command=plan.command)
    node = local.node(local.master())
    assert (node.name.endswith("-finance"), node.tags) == (True, ["a", "b"])


@pytest.mark.parametrize(
    "arguments",
    [
        ["--db", POSTGRES],
        ["--db", SQL_SERVER],
        ["--profile", "prod"],
        ["--name", "../other"],
        ["--account", "a\nUser=root"],
        ["--config", "missing.json"],
    ],
)
def test_what_is_refused(aurora, units, windows, arguments):
    aurora("service", "install", *arguments, code=2)
    assert (list(units.iterdir()), windows.commands) == ([], [])


def test_nssm_is_set_up_and_not_started(windows, monkeypatch):
    monkeypatch.setattr(shutil, "which", str)
    plan = plan_service("finance", r"CORP\finance")
    nssm.install(plan, replace=False)
    ran = [subprocess.list2cmdline(command) for command in windows.commands[1:]]
    assert ran == nssm.definition(plan).splitlines()
    assert "nssm set finance AppStopMethodConsole 45000" in ran
    assert r"sc.exe config finance obj= CORP\finance" in ran
    assert not any("start" in command for command in windows.commands)
    assert any("services.msc" in step for step in nssm.next_steps(plan))


def test_a_service_whose_account_is_refused_is_removed(windows, monkeypatch):
    monkeypatch.setattr(shutil, "which", str)
    windows.failing.add("obj=")
    with pytest.raises(AuroraError, match="account's name"):
        nssm.install(plan_service(), replace=False)
    assert windows.commands[-1] == ["nssm", "remove", "aurora-node", "confirm"]
