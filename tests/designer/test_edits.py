import difflib
import textwrap
import tomllib

import pytest

from aurora_hosting.building.pipeline.action_checks import ACTIONS, keywords_of
from aurora_hosting.building.pipeline.steps import KEYS_OF_KIND
from aurora_hosting.bundles.editor_text import content_of, text_of
from aurora_hosting.designer import editing
from aurora_hosting.designer.edits import AddStep, NeedEdit, RenameStep, SetField, StepEdit
from aurora_hosting.designer.forms import forms
from aurora_hosting.designer.toml import document
from aurora_hosting.errors import InputError
from aurora_hosting.options.declarations import SPECS

HANDWRITTEN = """\
# The nightly load.

cron     = '30 0 * * *'   # after midnight
overlap  = "queue"
calendar = "DE"

# The slow one.
[steps."load"]
run     = 'load.py'
retries = 0x2  # twice
args = [
  "--rows", # how many
  1_000,
  '{{day-1}}'
]

[steps.load.env]
MODE = "fast"  # or slow
DEBUG = true

# Tells the team.
[steps.tell]
action = "http"
needs = "load"
with = {method="POST", url={secret="chat"}, json={text="{{ steps.load.result.rows }} steps.load"}}
# timeout = "5m"

[steps.last]
sleep = "1s"
needs = [ "load", "tell" ]
"""


def edited(text, *edits, paths=(), entry="pipeline.toml"):
    return editing.edit_pipeline(text, edits, paths, entry)


def put(step, field, text):
    return SetField(step=step, field=field, text=text)


def changes(text, *edits):
    lines = difflib.ndiff(text.splitlines(), edited(text, *edits).text.splitlines())
    return sorted(line for line in lines if line[0] in "+-")


WITH = HANDWRITTEN.splitlines()[24]


@pytest.mark.parametrize(
    ("edit", "removed", "added"),
    [
        (
            put(None, "cron", "0 6 * * *"),
            ["cron     = '30 0 * * *'   # after midnight"],
            ["cron     = '0 6 * * *'   # after midnight"],
        ),
        (put("load", "retries", "3"), ["retries = 0x2  # twice"], ["retries = 3  # twice"]),
        (put("load", "retries", "2"), [], []),
        (put("load", "retries", ""), ["retries = 0x2  # twice"], []),
        (put("load", "retries", "x"), ["retries = 0x2  # twice"], ['retries = "x"  # twice']),
        (put("load", "run", " "), ["run     = 'load.py'"], ["run     = ''"]),
        (put("load", "workdir", r"C:\jobs"), [], [r"workdir = 'C:\jobs'"]),
        (
            put("load", "args", "--all\n1000\n{{day-1}}"),
            ['  "--rows", # how many'],
            ['  "--all", # how many'],
        ),
        (put("load", "args", "--rows\n{{day-1}}"), ["  1_000,"], []),
        (put("load", "args", "--rows\nx\n1000\n{{day-1}}"), [], ['  "x",']),
        (
            put("load", "env", "MODE=slow\nDEBUG=true"),
            ['MODE = "fast"  # or slow'],
            ['MODE = "slow"  # or slow'],
        ),
        (
            put("load", "env", "SPEED=fast\nDEBUG=true"),
            ['MODE = "fast"  # or slow'],
            ['SPEED = "fast"  # or slow'],
        ),
        (put("load", "env", "MODE=fast\nDEBUG=true\nA B=c=d"), [], ['"A B" = "c=d"']),
        (put("tell", "with.url", "secret:ops"), [WITH], [WITH.replace("chat", "ops")]),
        (
            put("tell", "with.url", r"\secret:x"),
            [WITH],
            [WITH.replace('{secret="chat"}', '"secret:x"')],
        ),
        (put("tell", "with.ok", "404,409"), [WITH], [WITH[:-1] + ", ok = [404, 409]}"]),
        (
            put(None, "mode", "repeat"),
            ["cron     = '30 0 * * *'   # after midnight", 'overlap  = "queue"'],
            ['repeat = ""'],
        ),
        (
            NeedEdit(op="disconnect", step="last", need="load"),
            ['needs = [ "load", "tell" ]'],
            ['needs = [ "tell" ]'],
        ),
        (
            RenameStep(step="load", to="fetch"),
            [
                '[steps."load"]',
                "[steps.load.env]",
                'needs = "load"',
                WITH,
                'needs = [ "load", "tell" ]',
            ],
            [
                '[steps."fetch"]',
                "[steps.fetch.env]",
                'needs = "fetch"',
                WITH.replace("load.result", "fetch.result"),
                'needs = [ "fetch", "tell" ]',
            ],
        ),
    ],
)
def test_only_the_edited_lines_change(edit, removed, added):
    expected = [*(f"- {line}" for line in removed), *(f"+ {line}" for line in added)]
    assert changes(HANDWRITTEN, edit) == sorted(expected)


def test_comments_go_and_stay_with_their_step():
    deleted = edited(HANDWRITTEN, StepEdit(op="delete", step="tell")).text
    assert deleted.endswith('DEBUG = true\n\n[steps.last]\nsleep = "1s"\nneeds = [ "load" ]\n')

    copied = edited(HANDWRITTEN, StepEdit(op="duplicate", step="load"))
    assert [step.name for step in copied.outline.steps] == ["load", "load_2", "tell", "last"]
    assert (copied.step, copied.files) == ("load_2", {})
    assert "env.DEBUG = true\n\n# Tells the team.\n[steps.tell]" in copied.text

    scheduled = edited("# About.\n\n# First.\n[steps.a]\nsleep = 1", put(None, "cron", "* * * * *"))
    assert scheduled.text == '# About.\n\ncron = "* * * * *"\n\n# First.\n[steps.a]\nsleep = 1'

    headed = "# About the file.\n[steps.a]\nsleep = 1\n[steps.b]\nsleep = 2\n"
    assert changes(headed, StepEdit(op="delete", step="a")) == ["- [steps.a]", "- sleep = 1"]


def test_a_text_keeps_its_joined_lines():
    text = '[steps.a]\n[steps.b]\napprove = """\nPay \\u20ac \\\n  {{steps.a.result}} \\\n  now?"""'
    renamed = edited(text, RenameStep(step="a", to="sum")).text
    assert renamed == text.replace("steps.a", "steps.sum")
    typed = put("b", "approve", 'Pay \u20ac {{steps.a.result}} "n\\w"')
    assert edited(text, typed).outline.steps[1].work == typed.text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_encoding_and_each_line_end_stay(encoding):
    before = HANDWRITTEN.replace("\n", "\r\n").replace("slow\r\n", "slow\n")
    text = edited(text_of(before.encode(encoding)), put("load", "retries", "3")).text
    assert content_of(text, before.encode(encoding)) == before.replace("0x2", "3").encode(encoding)
    marked = edited(f"\ufeff{before}", put("load", "retries", "3"))
    assert marked.text == "\ufeff" + before.replace("0x2", "3")


def test_edits_alone_write_a_tidy_file():
    made = edited(
        "",
        AddStep(kind="python", step="Load rows"),
        AddStep(kind="python", step="json", needs=["Load_rows"]),
        AddStep(kind="workflow", work="sales report"),
        AddStep(kind="action.send_mail", needs=["json"]),
        put(None, "cron", "30 0 * * *"),
        put(None, "parameters", 'regions=["n", "s"]\nzip=01234\nrate=1.10'),
        put("Load_rows", "for_each", "{{params.regions}}"),
        put("Load_rows", "args", '--day\n" "'),
        put("json", "tags", "windows"),
        put("json", "python", "3.10"),
        put("sales_report", "parameters.year", "2027"),
        put("sales_report", "parameters.code", '"7"'),
        put("send_mail", "with.server.host", "mail"),
        put("send_mail", "with.text", 'Hello,\nit is "done".\n'),
        put("send_mail", "with.server.password", "secret:smtp"),
        put("send_mail", "with.to", "a@example.com"),
        NeedEdit(op="connect", step="send_mail", need="sales_report"),
        paths=["jobs/load_rows.PY"],
        entry="jobs/x.pipeline.toml",
    )
    assert made.text == textwrap.dedent(
        '''\
        cron = "30 0 * * *"
        parameters.regions = ["n", "s"]
        parameters.zip = "01234"
        parameters.rate = 1.10

        [steps.Load_rows]
        run = "Load_rows_2.py"
        for_each = "{{params.regions}}"
        args = ["--day", " "]

        [steps.json]
        run = "json_2.py"
        needs = ["Load_rows"]
        tags = "windows"
        python = "3.10"

        [steps.sales_report]
        workflow = "sales report"
        parameters.year = 2027
        parameters.code = "7"

        [steps.send_mail]
        action = "send_mail"
        needs = ["json", "sales_report"]
        with.server.host = "mail"
        with.server.password = { secret = "smtp" }
        with.text = """
        Hello,
        it is "done".
        """
        with.to = "a@example.com"
        '''
    )
    assert [*made.files] == ["jobs/Load_rows_2.py", "jobs/json_2.py"]
    assert [step.file for step in made.outline.steps] == [*made.files, None, None]
    assert made.outline.texts["mode"] == "cron"
    assert made.outline.steps[2].texts["parameters.code"] == '"7"'


def test_the_mode_stands_for_the_keys_of_a_schedule():
    service = edited('cron = "* * * * *"\nshift = "next"\n', put(None, "mode", "always"))
    assert (service.text, service.outline.texts) == ("always = true\n", {"mode": "always"})
    assert edited(service.text, put(None, "repeat", "5m")).text == 'repeat = "5m"\n'
    assert edited(service.text, put(None, "mode", "manual")).text == ""


def test_a_wrong_file_has_an_outline_and_its_stray_keys_can_be_cleared():
    text = """
        colour = 1979-05-27
        [steps]
        bare = 5
        both = { run = 7, sleep = "1s", needs = [1, "gone"], "a.b" = [], when = false }
        call = { action = "http", with = { ulr = "x", url = [] } }
        away = { run = "../x.py" }
    """
    outline = edited(text).outline
    bare, both, call, away = outline.steps
    assert (outline.others, bare.kind, bare.line, away.file) == (["colour"], None, 4, None)
    assert (both.work, both.needs, both.others) == ("7", ["gone"], ["sleep", "a.b"])
    assert (call.form, call.others, call.texts["with.ulr"]) == ("action.http", ["with.ulr"], "x")

    strays = [(None, "colour"), ("both", "sleep"), ("both", "a.b"), ("call", "with.ulr")]
    cleared = edited(text, *(put(*one, "") for one in strays), put("bare", "sleep", "1m"))
    assert tomllib.loads(cleared.text) == {
        "steps": {
            "bare": {"sleep": "1m"},
            "both": {"run": 7, "needs": [1, "gone"], "when": False},
            "call": {"action": "http", "with": {"url": []}},
            "away": {"run": "../x.py"},
        }
    }
    for end in range(0, len(HANDWRITTEN), 3):
        assert edited(HANDWRITTEN[:end]).text == HANDWRITTEN[:end]
    assert edited("a = 1\nb = 5m").outline.error.line == 2
    assert "too deeply" in edited("a = " + "[" * 5000).outline.error.message


@pytest.mark.parametrize(
    ("text", "edits", "cause"),
    [
        (HANDWRITTEN, [NeedEdit(op="connect", step="load", need="last")], "form a cycle"),
        (HANDWRITTEN, [NeedEdit(op="connect", step="load", need="load")], "itself"),
        (HANDWRITTEN, [RenameStep(step="load", to="TELL")], "step tell already"),
        (HANDWRITTEN, [RenameStep(step="load", to="a.b")], "cannot name a step"),
        (HANDWRITTEN, [put("lod", "retries", "1")], "Did you mean 'load'"),
        (HANDWRITTEN, [put(None, "steps", "")], "not a field"),
        (HANDWRITTEN, [put(None, "mode", "often")], "must be one of"),
        (HANDWRITTEN, [put("load", "run", "\ud800")], "UTF-8"),
        (HANDWRITTEN, [AddStep(kind="perl")], "palette has no"),
        (HANDWRITTEN, [AddStep(kind="sleep")] * 501, "at most 500 edits"),
        (HANDWRITTEN, [put("load", "run", "x" * 2**20)], "up to 1 MB"),
        ("[[steps]]", [AddStep(kind="sleep")], "steps is not a table"),
        ("\n[steps.", [AddStep(kind="sleep")], "Correct line 2"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_an_impossible_edit_is_refused(text, edits, cause):
    with pytest.raises(InputError, match=cause):
        edited(text, *edits)


def test_an_edit_that_would_change_other_values_is_refused(monkeypatch):
    monkeypatch.setattr(document, "lines_for", lambda *_: ['pool = "a"\npriority = 9\n'])
    with pytest.raises(InputError, match="would alter other parts"):
        edited(HANDWRITTEN, put("last", "pool", "a"))


def test_the_forms_have_every_option_and_keyword():
    assert {name for name, spec in SPECS.items() if spec.form} - {*forms()["pipeline"]} == {"args"}
    for kind, keys in KEYS_OF_KIND.items():
        own = [form for key, form in forms().items() if key.partition(".")[0] == kind]
        assert keys - {name for form in own for name in form} <= {"needs", "with"}, kind
        assert {next(iter(form)) for form in own} == {kind}
    for name in ACTIONS.keys() - {"sql", "tsql"}:
        offered = {field.split(".")[1] for field in forms()[f"action.{name}"] if "." in field}
        assert offered == {one.name for one in keywords_of(ACTIONS[name])}
