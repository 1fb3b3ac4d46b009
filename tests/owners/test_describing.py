"""Giving workflows a description, an owner and labels, and finding them by those."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from aurora_hosting import Client
from aurora_hosting.errors import InputError
from aurora_hosting.options.declarations import SPECS
from aurora_hosting.options.layers import check_layer
from tests.cli.conftest import both_ways

FILES = {
    "coded.py": """
from aurora_workflows import workflow
@workflow(description="From the code.", owner="code", label="one")
def coded(): ...
""",
    "tabled.py": """
# /// script
# [tool.aurora]
# owner = "table"
# labels = ["one", "two"]
# ///
""",
    "batch/pipeline.toml": '''
description = """
    Wrapped
    lines."""
label = ["three"]
[steps.nap]
sleep = "1s"
''',
    "service.py": "",
    "aurora.toml": """
[defaults]
owner = "default"
[workflows.coded]
[workflows.tabled]
[workflows.batch]
[workflows.service]
always = true
label = "four, five"
""",
}


@pytest.fixture
def described(local):
    local.publish("orders", owner="Shop desk", labels="Nightly;erp", team="shop")
    local.publish("ledger", owner="shop DESK", label="nightly", description="Books the orders.")
    local.publish("backup", description="<b>100%</b>")
    local.publish("reorders", owner="Admins", labels=["erp"], team="ops")


def test_every_kind_of_file_describes_a_workflow(local, tmp_path):
    client, folder = local.client, tmp_path / "jobs"
    (folder / "batch").mkdir(parents=True)
    for name, text in FILES.items():
        (folder / name).write_text(text)
    client.apply(folder)
    assert {w.name: (w.description, w.owner, w.labels) for w in client.workflows()} == {
        "batch": ("Wrapped lines.", "default", ["three"]),
        "coded": ("From the code.", "code", ["one"]),
        "service": (None, "default", ["four", "five"]),
        "tabled": (None, "table", ["one", "two"]),
    }

    queued = client.runs("service")
    (folder / "aurora.toml").write_text(FILES["aurora.toml"].replace("four, five", "six"))
    assert [one.changes for one in client.apply(folder) if one.action == "updated"] == [
        ["labels: four, five -> six"]
    ]
    assert client.runs("service") == queued != []

    for file, line, cause in (
        ("batch/pipeline.toml", 'owner = "step"', "owner is for the whole pipeline"),
        ("aurora.toml", "labels = []", "label and labels are the same option"),
    ):
        (folder / file).write_text(FILES[file] + line)
        with pytest.raises(InputError, match=cause):
            client.apply(folder)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"description": "x" * 1001}, "1,001 characters"),
        ({"owner": "a\x1b[2Jb"}, "control character"),
        ({"owner": ["a", "b"]}, "not text"),
        ({"label": [*map(str, range(21))]}, "Bad --label: 21 labels"),
        ({"labels": {"tier": 1}}, "not text"),
        ({"labels": "\ud800"}, "not text"),
        ({"label": "a", "labels": "b"}, "the same option"),
    ],
)
def test_a_bad_value_is_refused(options, cause):
    with pytest.raises(InputError, match=cause):
        check_layer(options)


@given(st.lists(st.text("aAß ;,=\n", max_size=8), max_size=5))
def test_labels_come_back_from_the_text_of_their_field(texts):
    kind = SPECS["labels"].kind
    labels = kind.check(texts)
    assert kind.check(kind.to_text(labels)) == labels
    assert len({label.casefold() for label in labels}) == len(labels)


@both_ways
def test_the_command_sets_searches_and_groups(aurora, described):
    def names(*words):
        return " ".join(one["name"] for one in aurora("workflows", *words, "--json").json)

    assert names("orders") == "ledger orders reorders"
    assert names("DESK", "erp") == "orders"
    assert names("--owner", "shop desk") == "ledger orders"
    assert names("--owner", "shop") == ""
    assert names("--label", "nightly", "--label", "ERP") == "orders"
    assert (names("--label", "none"), names("--team", "none")) == ("backup", "backup ledger")
    assert names("--team", "ops") == "reorders"
    assert aurora("workflows", "nothing").out == "No workflow matches.\n"
    assert "owner, label or team" in aurora("workflows", "--group-by", "tag", code=2).err

    lines = aurora("workflows", "--group-by", "label").out.splitlines()
    assert [line.split("  ")[0] for line in lines if line] == [
        *("NAME", "erp (2)", "orders", "reorders", "nightly (2)", "ledger", "orders"),
        *("No label (1)", "backup"),
    ]
    groups = aurora("workflows", "--group-by", "owner", "--json").json
    assert [(group["name"], len(group["workflows"])) for group in groups] == [
        ("Admins", 1),
        ("shop DESK", 2),
        (None, 1),
    ]

    flags = ["--description", "Copies.", "--owner", "IT", "--label", "a", "--label", "b"]
    shown = " ".join(aurora("set", "backup", *flags).out.split())
    assert "Description Copies. Owner IT Labels a, b" in shown
    assert aurora("set", "backup", "--label", "none", "--json").json["labels"] == []


def test_the_api_searches_groups_and_keeps_teams_apart(described, local, panel, admin):
    def names(**query):
        return " ".join(one["name"] for one in admin.get("/api/workflows", params=query).json())

    def groups(caller, **query):
        found = caller.get("/api/workflow-groups", params=query).json()
        return [(g["name"], g["count"], [w["name"] for w in g["workflows"]]) for g in found]

    assert names(search="orders", best_first=True) == "orders reorders ledger"
    assert names(label=["erp", "nightly"]) == "orders"
    assert (names(search="100%"), names(owner="none"), names(search="ops")) == (
        ("backup", "backup", "reorders")
    )
    assert [w["name"] for w in admin.get("/api/definitions?owner=admins").json()] == ["reorders"]
    assert groups(admin, by="label", offset=1, limit=2) == [
        ("erp", 2, ["reorders"]),
        ("nightly", 2, ["ledger"]),
    ]
    assert groups(admin, by="team", search="desk") == [
        ("shop", 1, ["orders"]),
        (None, 1, ["ledger"]),
    ]
    for wrong in ("workflow-groups?by=tag", f"workflows?label={'x' * 51}"):
        assert admin.get(f"/api/{wrong}").status_code == 422

    with Client(url=panel.url, token=panel.token("viewer")) as remote:
        for insight in (remote.insight, local.client.insight):
            [found] = insight.workflows("orders", label=["erp"], team="ops")
            assert insight.workflow_groups("owner", limit=1)[0].workflows == [found]
            assert insight.workflow_choices().owners == ["Admins", "shop DESK"]

    ops = panel.caller("operator", teams=["ops"])
    assert ops.get("/api/workflow-choices").json() == {"owners": ["Admins"], "labels": ["erp"]}
    assert groups(ops, by="label") == [("erp", 1, ["reorders"])]
    changed = ops.patch("/api/workflows/reorders/options", json={"options": {"label": "new"}})
    assert changed.json()["labels"] == ["new"]
