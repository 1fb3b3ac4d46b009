import pytest

from tests.rigs.web import Panel


class Designing:
    """Holds a draft as the browser does, and sends it to the designer's routes."""

    def __init__(self, caller, name, files=None, entry="pipeline.toml", **body):
        self.caller = caller
        self.files = {entry: ""} if files is None else dict(files)
        self.body = {"name": name, "entry": entry, "files": self.files, **body}

    def edit(self, *edits):
        entry = self.body["entry"]
        body = {"text": self.files[entry], "edits": edits, "paths": [*self.files], "entry": entry}
        answer = self.caller.post("/api/designer/edit", json=body)
        assert answer.status_code == 200, answer.text
        self.files.update({entry: answer.json()["text"], **answer.json()["files"]})
        return answer.json()

    def check(self):
        answer = self.caller.post("/api/designer/check", json=self.body)
        assert answer.status_code == 200, answer.text
        return answer.json()

    def mistakes(self):
        return {(one["step"], one["field"]): one for one in self.check()["mistakes"]}

    def create(self, **headers):
        return self.caller.post("/api/designer/workflows", json=self.body, headers=headers)


@pytest.fixture
def panel(local):
    with Panel(local) as panel:
        yield panel


@pytest.fixture
def deployer(panel):
    return panel.caller("deployer")


@pytest.fixture
def designing(deployer):
    def begin(name, *more, caller=deployer, **body):
        return Designing(caller, name, *more, **body)

    return begin
