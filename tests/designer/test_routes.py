import random
import re
import sys
import tempfile
import textwrap

import pytest

from aurora_hosting.bundles.archive import read_manifest
from aurora_hosting.designer.editing import edit_pipeline
from aurora_hosting.designer.edits import AddStep
from aurora_hosting.errors import InputError
from aurora_hosting.operations import code
from aurora_hosting.operations.code import Draft
from tests.designer.test_properties import applied, some_edit
from tests.rigs.index import Index, project_files
from tests.rigs.waiting import until

FUNCTION = """
from typing import Literal
from aurora_workflows import workflow
@workflow
def main(region: Literal["n", "s"], rows: int = 5): pass
"""


def put(step, field, text):
    return {"op": "set", "step": step, "field": field, "text": text}


def add(kind, *needs, **more):
    return {"op": "add", "kind": kind, "needs": needs, **more}


def pipeline(text, **files):
    files = {name.replace("_", "."): content for name, content in files.items()}
    return {"pipeline.toml": textwrap.dedent(text), **files}


@pytest.fixture(autouse=True)
def key_file(private_settings, monkeypatch, tmp_path):
    monkeypatch.setenv("Secrets__KeyFile", str(tmp_path / "secrets.key"))


def test_a_pipeline_is_built_saved_run_edited_and_pulled(designing, deployer, local):
    client, draft = local.client, designing("nightly")
    local.start_node("one")
    assert draft.mistakes()[None, None]["message"] == "The pipeline has no steps yet. Add one."
    draft.edit(
        add("python"),
        add("function", "script"),
        add("shell", "script"),
        add("approve", "function", "shell"),
        add("action.run", "approval"),
        add("command"),
        put("function", "parameters.name", "Ada"),
        put(
            "run",
            "with.command",
            "python\n-c\nimport sys; print(sys.argv[1])\n{{steps.function.result}}",
        ),
        {"op": "rename", "step": "function", "to": "greet"},
        put(None, "cron", "0 6 1 1 *"),
        put(None, "timezone", "Asia/Tokyo"),
    )
    audited = len(client.audit())
    found = draft.check()
    assert (found["mistakes"], found["warnings"], len(client.audit())) == ([], [], audited)
    assert found["schedule"]["upcoming"][0][5:16] in ("12-31T21:00", "01-01T06:00")
    assert [one["name"] for one in found["fields"]["greet"]] == ["parameters.name"]

    first, again = (draft.create(**{"Idempotency-Key": "k"}) for _ in range(2))
    assert (first.status_code, again.status_code, again.json()["version"]) == (201, 201, 1)
    assert draft.create().status_code == 409
    assert "taken" in draft.mistakes()[None, "name"]["message"]
    assert len(client.audit("nightly", action="workflow.publish")) == 1

    run = client.start("nightly")
    client.approvals.answer(until(client.approvals.list)[0].run_id, approved=True)
    assert local.finished(run).status == "Completed"
    assert "Hello, Ada!" in deployer.get(f"/api/runs/{run.id}/logs/text").text

    draft.edit(put(None, "cron", "0 7 1 1 *"))
    change = {"base_version": 1, "files": {"pipeline.toml": draft.files["pipeline.toml"]}}
    assert deployer.put("/api/workflows/nightly/source", json=change).json()["warnings"] == []
    assert client.workflow("nightly").options["cron"] == ["0 7 1 1 *"]
    client.code.pull("nightly", folder := local.folder / "nightly")
    assert {path.name: path.read_text() for path in folder.iterdir()} == draft.files
    assert not client.publish(folder).new_version

    client.set("nightly", cron="0 8 1 1 *")
    draft.body["base_version"] = 2
    assert "overrides the code's schedule" in draft.check()["warnings"][0]


def test_every_starter_and_every_new_file_passes_the_checks(designing, deployer):
    catalog = deployer.get("/api/designer/catalog").json()
    for starter in catalog["starters"][1:]:
        draft = designing(starter["id"], starter["files"], starter["entry"])
        assert (draft.check()["mistakes"], draft.create().status_code) == ([], 201), starter["id"]
    draft = designing("all")
    made = draft.edit(*(add(item["id"]) for item in catalog["palette"]))
    forms = {step["name"]: catalog["forms"][step["form"]] for step in made["outline"]["steps"]}
    for (step, name), mistake in (mistakes := draft.mistakes()).items():
        [field] = (one for one in forms[step] if one["name"] == name)
        assert field["section"] == "Step", (step, name)
        assert field["required"] or name == "connection", (step, name)
        assert not {"`", "="} & set(mistake["message"])
    assert mistakes["http", "with.url"]["message"] == "URL is empty. Fill it in."
    assert ("pipe", "with.commands") in mistakes
    assert sum(step == "send_mail" for step, _ in mistakes) == 5

    wrong = {"retry_delay": "x", "skip_on": "0", "limit": "2", "when": "failed", "run": "a b"}
    draft.edit(*(put("script", *pair) for pair in wrong.items()), put(None, "at", "06:00"))
    mistakes = draft.mistakes()
    for key in (*(("script", name) for name in wrong), (None, "at")):
        assert not re.search(r"[_=@]|\b(in needs|args)\b", mistakes[key]["message"])


def test_a_step_with_no_name_is_a_mistake(designing):
    draft = designing("odd", {"pipeline.toml": '[steps.""]\nsleep = "1s"'})
    [mistake] = draft.check()["mistakes"]
    assert "cannot name a step" in mistake["message"]


def test_all_mistakes_show_at_once_on_their_steps(designing, local):
    local.publish("child", FUNCTION)
    files = pipeline(
        """\
        cron = "0 6 * * *"
        pool = "gone"
        [steps.broken]
        run = "broken.py"
        [steps.imports]
        run = "imports.py"
        [steps.typed]
        run = "typed.py"
        parameters = { region = "n", rows = "many" }
        retries = "x"
        env = "A"
        [steps.query]
        run = "query.sql"
        pool = "erp"
        secret_env = { PW = "nothing" }
        [steps.call]
        action = "http"
        with = { method = "GET", url = { secret = "chat" }, ok = ["x"], headers = "x", ulr = 1 }
        needs = ["nobody"]
        [steps.child]
        workflow = "child"
        [steps.lost]
        workflow = "chlid"
        """,
        broken_py="\n\ndef (:\n",
        imports_py="import helper\n",
        helper_py="\nreturn 1\n",
        unused_py="return 1\n",
        typed_py=FUNCTION,
        query_sql="SELECT 1",
    )
    draft = designing("wrong", {**files, "requirements.txt": "ok\nnot ok!\n"})
    found = draft.check()

    keys = "step", "field", "file", "line", "blocks_saving"
    assert sorted((tuple(one[key] for key in keys) for one in found["mistakes"]), key=str) == [
        ("broken", "run", "broken.py", 3, True),
        ("call", "needs", "pipeline.toml", 19, True),
        ("call", "with.headers", "pipeline.toml", 18, True),
        ("call", "with.ok", "pipeline.toml", 18, True),
        ("call", "with.ulr", "pipeline.toml", 18, True),
        ("call", "with.url", "pipeline.toml", 18, False),
        ("imports", None, "helper.py", 2, True),
        ("lost", "workflow", "pipeline.toml", 23, False),
        ("query", "connection", "pipeline.toml", 12, True),
        ("query", "pool", "pipeline.toml", 14, True),
        ("query", "secret_env", "pipeline.toml", 15, False),
        ("typed", "env", "pipeline.toml", 11, True),
        ("typed", "parameters.rows", "pipeline.toml", 9, True),
        ("typed", "retries", "pipeline.toml", 10, True),
        (None, "pool", "pipeline.toml", 2, True),
        (None, None, "requirements.txt", 2, True),
        (None, None, "unused.py", 1, True),
    ]
    assert "Did you mean 'child'" in draft.mistakes()["lost", "workflow"]["message"]
    assert found["schedule"]["in_words"] == "At 06:00 every day."
    region, rows = found["fields"]["child"]
    assert found["fields"]["typed"] == [region, rows]
    assert (region["required"], region["choices"][1], rows["placeholder"]) == (
        True,
        ["n", "n"],
        "5",
    )

    for name, text, place in [
        ("pipeline.toml", "\nretries = 5m", ("pipeline.toml", 2)),
        ("main.py", "\ndef (:", ("main.py", 2)),
        ("main.py", FUNCTION.replace("@workflow", "@workflow(retries=N)"), ("main.py", 4)),
    ]:
        [mistake] = designing("one", {name: text}, name).check()["mistakes"]
        assert (mistake["file"], mistake["line"]) == place
    looping = pipeline('triggers = [{ after = "one" }]\n[steps.a]\nsleep = 1')
    assert [*designing("one", looping).mistakes()] == [(None, "triggers")]
    script = {"main.py": FUNCTION.replace("@workflow", "@workflow(retries=-1)")}
    assert [*designing("one", script, "main.py").mistakes()] == [(None, "retries")]


@pytest.mark.skipif(sys.version_info >= (3, 12), reason="This Python reads the newer syntax.")
def test_a_step_may_use_the_syntax_of_its_own_python(designing):
    files = pipeline('[steps.a]\nrun = "a.py"\npython = "3.13"', a_py="type Rows = list[int]\n")
    draft = designing("newer", files)
    assert (draft.mistakes(), draft.create().status_code) == ({}, 201)
    draft.body["base_version"] = 1
    draft.edit(put("a", "python", ""))
    assert draft.mistakes()["a", None]["file"] == "a.py"


def test_the_check_refuses_what_a_save_refuses(local):
    outcomes = []
    for seed in range(60):
        chance = random.Random(seed)
        adds = [AddStep(kind=kind) for kind in chance.sample(["python", "function", "approve"], 2)]
        edited = edit_pipeline("", adds, [], "pipeline.toml")
        files = dict(edited.files)
        for _ in range(2):
            edit = some_edit(chance, edited.outline)
            if getattr(edit, "kind", "") not in ("sql", "notebook"):  # They would need an index.
                edited = applied(edited.text, edit)
                files |= edited.files
        draft = Draft(f"w{seed}", None, {**files, "pipeline.toml": edited.text}, "pipeline.toml")
        mistakes = [one for one in local.client.designer.check(draft).mistakes if one.blocks_saving]
        try:
            outcomes.append(bool(local.client.code.create(draft)))
        except InputError:
            outcomes.append(False)
        assert outcomes[-1] == (not mistakes), (seed, edited.text, mistakes)
    assert 10 < sum(outcomes) < 50


def test_a_team_learns_nothing_of_other_teams(designing, panel, local):
    client, sales = local.client, panel.caller("deployer", teams=["sales"])
    client.secrets.new_key()
    for name, team in (("payroll", "finance"), ("leads", "sales"), ("legacy", None)):
        local.publish(name, FUNCTION, team=team)
        client.secrets.set(name, "hunter2", team=team)
    client.secrets.set("limited", "hunter2", team="sales", workflows=["leads"])
    client.pools.set("payroll", 1, team="finance")
    client.pools.set("leads", 1, team="sales")

    def choices(caller, **query):
        return caller.get("/api/designer/catalog", params=query).json().get("choices")

    own = {"secret": ["leads", "limited"], "pool": ["leads"], "tags": [], "workflow": ["leads"]}
    assert choices(sales) == choices(panel.caller("admin"), team="Sales") == own
    assert choices(sales, workflow="leads") == {**own, "workflow": []}
    assert choices(sales, team="finance") is choices(sales, workflow="payroll") is None

    def findings(name, top="", **body):
        steps = f"""
            [steps.a]
            workflow = "{name}"
            [steps.b]
            command = "x"
            pool = "{name}"
            secret_env.A = "{name}"
        """
        found = designing("new", pipeline(top + steps), caller=sales, **body).check()
        return str(found).replace(name, "NAME")

    assert "There is no" not in findings("leads")
    assert findings("payroll") == findings("payrole")
    assert findings("payroll").count("There is no") == 3
    for top, body in (('reach = "all"', {}), ('team = "finance"', {}), ("", {"team": "finance"})):
        assert findings("payroll", top, **body) == findings("payrole", top, **body)
        assert "needs the role" in findings("payroll", top, **body)

    script = {"main.py": ""}
    assert designing("Payroll", script, "main.py", caller=sales).create().status_code == 409
    assert (
        designing("x", script, "main.py", caller=sales, team="finance").create().status_code == 403
    )
    foreign = designing("payroll", {}, caller=sales, base_version=1)
    assert sales.post("/api/designer/check", json=foreign.body).status_code == 404
    assert designing("x", script, "main.py", caller=sales).create().status_code == 201
    assert designing("y", script, "main.py", team="finance").create().status_code == 201
    assert [client.workflow(name).options["team"] for name in "xy"] == ["sales", "finance"]


def test_a_draft_shows_no_file_or_path_of_the_server(designing, panel, local):
    (private := local.folder / "private.txt").write_text("the hidden line\n")
    sales, step = panel.caller("deployer", teams=["sales"]), '[steps.a]\nrun = "{}"'.format
    dynamic = '[project]\ndynamic = ["dependencies"]\n[tool.setuptools.dynamic]\ndependencies.file'

    def drafts(path):
        plain = {"pipeline.toml": step("a.py"), "a.py": ""}
        return [
            {"pipeline.toml": step("../..")},
            {"pipeline.toml": step(path)},
            {"pipeline.toml": step("x" * 300)},
            {"pipeline.toml": step("a.py"), "a.py": "from .. import x"},
            {**plain, "requirements.txt": f"-r {path}"},
            {**plain, "requirements.txt": f"lib @ {path}"},
            {**plain, "pyproject.toml": f'{dynamic} = "{path}"'},
        ]

    for there, missing in zip(drafts(private), drafts(private.with_stem("missing")), strict=True):
        answers = [designing("x", files, caller=sales).check() for files in (there, missing)]
        assert answers[0]["mistakes"][0]["blocks_saving"], there
        first, second = (str(one).replace(str(local.folder), "") for one in answers)
        assert first == second.replace("missing.txt", "private.txt")
        assert not any(
            word in first for word in (tempfile.gettempdir(), "hidden", "aurora-", ".db")
        )
        refusal = designing("x", there, caller=sales).create()
        assert (refusal.status_code, "hidden" in refusal.text) == (422, False)
    local.publish("own", "", team="sales")
    change = {"base_version": 1, "files": {"requirements.txt": f"-r {private}"}}
    assert "not among" in sales.put("/api/workflows/own/source", json=change).json()["detail"]


def test_the_panel_runs_no_build_script_for_a_team(designing, panel, local, monkeypatch):
    sales, client = panel.caller("deployer", teams=["sales"]), local.client
    library = {f"lib/{path}": text for path, text in project_files("lib").items()}
    files = {"main.py": "import lib", "requirements.txt": "./lib", **library}
    draft = designing("job", files, "main.py", caller=sales)

    def saved(listed):
        change = {"base_version": client.workflow("job").version, "files": listed}
        answer = sales.put("/api/workflows/job/source", json=change)
        client.code.download("job", bundle := local.folder / "job.awfc")
        return answer, read_manifest(bundle).packages

    with Index(monkeypatch, local.folder / "cache") as index:
        [mistake] = draft.check()["mistakes"]
        assert (mistake["file"], "runs no build" in mistake["message"]) == (
            "requirements.txt",
            True,
        )
        for answer in (draft.create(), sales.post("/api/test-runs", json=draft.body)):
            assert (answer.status_code, "runs no build" in answer.text) == (422, True)

        # The wheel that someone else has built stays, as long as the library does not change.
        assert designing("job", files, "main.py", team="sales").create().status_code == 201
        assert designing("job", {}, None, caller=sales, base_version=1).mistakes() == {}
        assert saved({"lib/content/lib.py": ""})[0].status_code == 422
        index.add("one")
        assert "one==1.0" in saved({"requirements.txt": "./lib\none"})[1].lock

        index.add("one", "2.0")
        index.add_sources("two")
        address = index.url.replace("simple", "files/two-1.0.tar.gz")
        for line in ("two", f"two @ {address}", f"--extra-index-url {index.url}/${{HOME}}"):
            index.requests.clear()
            answer, packages = saved({"requirements.txt": f"one\n{line}"})
            assert "first node" in str(answer.json()["warnings"]), answer.text
            assert (packages.lock, packages.preferred) == (None, ("one==1.0",))
            assert all(re.fullmatch(r"/simple/\w+/|.*\.whl.*", path) for path in index.requests)


def test_of_two_who_save_one_new_name_the_second_is_refused(designing, local, monkeypatch):
    for name, stage, rival in (("a", "prepare", "print(2)"), ("b", "save", "print(1)")):
        real = getattr(code, stage)

        def overtaken(*arguments, name=name, stage=stage, rival=rival, real=real):
            monkeypatch.setattr(code, stage, real)
            local.client.code.create(Draft(name, None, {"main.py": rival}, "main.py"))
            return real(*arguments)

        monkeypatch.setattr(code, stage, overtaken)
        answer = designing(name, {"main.py": "print(1)"}, "main.py").create()
        assert (answer.status_code, [*answer.json()["fields"]]) == (409, ["name"])
        assert local.client.code.file(name, "main.py").text == rival
        assert local.client.workflow(name).version == 1


BLOCK = '# /// script\n# dependencies = ["one"]\n# ///\n'
STEP = '[steps.a]\nrun = "a.py"\n'


@pytest.mark.parametrize(
    ("published", "files", "edited"),
    [
        ("", {"pipeline.toml": STEP, "requirements.txt": "one\n"}, "requirements.txt"),
        ("", {"pipeline.toml": STEP, "a.py": BLOCK}, "requirements.txt"),
        (
            "x.pipeline.toml",
            {"x.pipeline.toml": STEP, "requirements.txt": "one\n"},
            "requirements.txt",
        ),
        ("a.py", {"requirements.txt": "one\n"}, "requirements.txt"),
        ("a.py", {"a.py": BLOCK}, "a.py"),
    ],
)
def test_an_edit_of_the_packages_file_adds_a_package(
    designing, deployer, local, monkeypatch, published, files, edited
):
    (folder := local.folder / "job").mkdir()
    for name, text in {"a.py": "import one\n", **files}.items():
        (folder / name).write_text(text)
    with Index(monkeypatch, local.folder / "cache") as index:
        index.add("one")
        index.add("two")
        local.client.publish(folder / published, name="job")
        draft, asked = designing("job", {}, None, base_version=1), len(index.requests)
        found = draft.check()
        assert (found["packages_file"], found["warnings"]) == (edited, [])
        stored = deployer.get(f"/api/workflows/job/versions/1/files/{edited}").json()
        text = stored.get("text", found["packages_text"])
        draft.files[edited] = text + "two\n" if text != BLOCK else text.replace('"]', '", "two"]')
        assert (draft.check()["mistakes"], len(index.requests)) == ([], asked)

        change = {"base_version": 1, "files": draft.files}
        assert deployer.put("/api/workflows/job/source", json=change).json()["version"] == 2
        local.client.code.download("job", bundle := local.folder / "job.awfc")
        lock = read_manifest(bundle).packages.lock
        assert ("one==1.0" in lock, "two==1.0" in lock) == (True, True)
        pulled = local.client.code.pull("job", local.folder / "pulled")
        assert not local.client.publish(pulled.folder, name="job", entry=pulled.entry).new_version
