import pytest


@pytest.fixture(autouse=True)
def key_file(private_settings, monkeypatch, tmp_path):
    monkeypatch.setenv("Secrets__KeyFile", str(tmp_path / "secrets.key"))
