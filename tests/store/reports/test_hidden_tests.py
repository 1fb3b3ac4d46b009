"""A test run of a draft shows in no report, and hides no failure of a real run."""

from sqlalchemy import Column, MetaData, Table, select

from aurora_hosting import Status
from aurora_hosting.store.reports import lengths
from aurora_hosting.store.sql.statements import statement
from aurora_hosting.store.workflows import definitions
from aurora_schema import NAMESPACE
from aurora_schema.columns import Name
from aurora_schema.tables import failures, runs
from tests.store.alerts.test_long_runs import begin
from tests.store.pipelines.test_turns import stage  # noqa: F401
from tests.store.reports.test_insight import ending, sql
from tests.store.reports.test_unhandled import listed
from tests.store.sql.test_report_views import report


def test_reports_have_only_the_real_workflow_and_its_runs(store, node):
    client, database = store.client, store.database
    job = store.publish("job", warn_after="1h", concurrency=0, owner="Bo").id
    real = begin(store, node, client.start("job"))
    failed = begin(store, node, client.test_draft("job", {}, base_version=1))
    begin(store, node, client.test_draft("job", {}, base_version=1))
    sql(store, "UPDATE aurora_workflows SET owner = 'Bo'")  # A test's own row has no owner.
    assert lengths.named_workflows(database).keys() == {job}
    assert definitions.ownerships(database) == [("job", "Bo", [])]
    assert client.insight.overview().workflows == 1
    assert read(store, select(runs.c.id).where(runs.c.warn_at.is_not(None))) == [real.id]

    store.end(node, ending(real, Status.ERROR), ending(failed, Status.ERROR))
    assert read(store, select(failures.c.run_id)) == [real.id]
    assert [run.id for run in client.insight.runs(slowest=True)] == [real.id]
    assert [run.run_id for run in client.timing.slow().slowest] == [real.id]
    assert report(store, "runs").keys() == {real.id}
    view = Table("aurora_report_workflows", MetaData(NAMESPACE), Column("name", Name))
    assert read(store, select(view)) == ["job"]


def test_the_failure_of_a_real_run_that_a_test_awaits_is_unhandled(store, stage):  # noqa: F811
    store.publish("job")
    draft = {"pipeline.toml": "[steps.a]\nworkflow = 'job'\nretries = 1\nretry_delay = 0"}
    test = stage.begin(store.client.test_draft("new", draft, entry="pipeline.toml"))
    stage.play("job", error="No.")
    assert listed(store) == []  # The step's retry has handled it.
    again = stage.held["job", None]
    stage.play("job", error="No.")
    assert (store.client.run(test).status, listed(store)) == (Status.ERROR, [again.id])


def read(store, clause):
    [rows] = store.database.read(statement(lambda _: clause)())
    return [value for (value,) in rows]
