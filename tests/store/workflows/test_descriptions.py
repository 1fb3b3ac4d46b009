"""A description, an owner and labels are stored with the workflow, and leave its runs alone."""

from sqlalchemy import select

from aurora_hosting.store.sql.statements import statement
from aurora_schema import tables
from tests.rigs.pipelines import step
from tests.store.alerts.test_alerts import fail, news  # noqa: F401
from tests.store.pipelines.test_turns import stage  # noqa: F401
from tests.store.runs.test_runs import completed

ABOUT = {"description": "Loads the ledger.", "owner": "Ledger desk", "labels": ["ledger", "SOX"]}


def all_but_workflows(store):
    others = (tables.runs, tables.schedules, tables.queues, tables.versions, tables.triggers)
    return store.database.read(*(statement(lambda _, t=t: select(t))() for t in others))


def test_changing_them_changes_no_other_row_and_no_run_copies_them(store, node, stage):  # noqa: F811
    client = store.client
    schedules = {"always": True, "repeat": "1h", "cron": "0 6 * * *", "once": True}
    for name, value in schedules.items():
        store.publish(name, **{name: value})
    store.begin(client.runs("always")[0], node)
    store.end(node, completed(store.begin(client.runs("repeat")[0], node)))
    store.process_ends()
    before = all_but_workflows(store)
    for name in schedules:
        changed = client.set(name, **ABOUT)
        assert {key: getattr(changed, key) for key in ABOUT} == ABOUT
        assert store.publish(name, owner="none").owner is None
    assert all_but_workflows(store) == before
    assert client.audit("cron")[0].previous == 'owner "Ledger desk"'

    store.publish("job", **ABOUT, retries=1)
    store.begin(client.start("job"), node)
    stage.publish("batch", step("a"), **ABOUT)
    stage.begin(client.start("batch"))
    assert "ledger" not in repr(all_but_workflows(store)).lower()
    assert client.insight.workflow_choices().labels == ["ledger", "SOX"]


def test_an_alert_names_the_owner(store, node, news):  # noqa: F811
    for name, owner in (("job", "Ledger desk"), ("other", None)):
        store.publish(name, owner=owner, label="ledger")
        fail(store, node, name, "Bad.")
    bodies = news()
    assert bodies["job failed"].endswith("\nOwner: Ledger desk")
    assert "Owner" not in bodies["other failed"]
