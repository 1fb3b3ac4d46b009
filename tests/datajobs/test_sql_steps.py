"""The actions `sql` and `tsql` as steps of a pipeline."""

import pytest

from aurora_hosting.errors import InputError
from tests.datajobs.rig import rows_of
from tests.rigs.pipelines import Pipelines

STEPS = """
    connection = "dwh"

    [steps.make]
    action = "tsql"
    with.script = "CREATE TABLE seen (day, region, item)\\nGO"

    [steps.fill]
    action = "sql"
    for_each = ["x'); --"]
    with.statement = "INSERT INTO seen VALUES ({{day}}, :region, {{item}})"
    needs = "make"

    [steps.read]
    action = "sql"
    with = { statement = "SELECT *, :n AS n FROM seen", parameters.n = 3 }
    needs = "fill"
"""


@pytest.mark.usefixtures("job_packages")
def test_a_statement_runs_with_bound_values(local, tmp_path):
    pipelines = Pipelines(local)
    with pytest.raises(InputError, match=r"line 1: sql needs statement"):
        pipelines.publish("batch", '[steps.a]\naction = "sql"')
    local.client.secrets.set("dwh", f"sqlite:///{tmp_path / 'dwh.db'}")
    pipelines.publish("batch", STEPS)
    local.start_node("one")
    run = local.finished(local.client.submit("batch", {"region": "eu"}, day="2027-03-01"))
    assert (run.status, run.error) == ("Completed", None)
    content = local.client.outputs.read(pipelines.steps(run)["read"].run_id, "statement.csv")
    assert rows_of(content)[1:] == [["2027-03-01", "eu", "x'); --", "3"]]
