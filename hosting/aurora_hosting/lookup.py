"""Finds what a user names, or says what is there instead."""

from aurora_hosting.errors import NotFoundError
from aurora_hosting.models import Run
from aurora_hosting.store import history, workflows
from aurora_hosting.store.database import Database
from aurora_hosting.store.workflows import WorkflowRecord
from aurora_hosting.wording import nearest

LARGEST_ID = 2**63 - 1


def find_workflow(database: Database, id_or_name: str) -> WorkflowRecord:
    if workflow := workflows.find(database, id_or_name)[1]:
        return workflow
    names = {str(number): name for number, name in workflows.names(database).items()}
    if id_or_name in names:
        return find_workflow(database, names[id_or_name])
    hint = nearest(id_or_name, names.values()) or " `aurora workflows` lists them."
    where = database.address.target.describe()
    raise NotFoundError(f"There is no workflow {id_or_name!r} in {where}.{hint}")


def find_run(database: Database, run: Run | int) -> Run:
    run_id = run.id if isinstance(run, Run) else int(run)
    if 0 < run_id <= LARGEST_ID and (found := history.runs_by_id(database, [run_id])):
        return found[0]
    where = database.address.target.describe()
    raise NotFoundError(f"There is no run {run_id} in {where}. `aurora runs` lists them.")
