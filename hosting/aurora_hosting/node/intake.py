"""The master's making of runs for starts that were asked for from SQL."""

import json

from loguru import logger

from aurora_hosting.errors import InputError
from aurora_hosting.requests import start_of
from aurora_hosting.store import inbox, workflows
from aurora_hosting.store.database import Database
from aurora_hosting.store.dispatch import Cluster
from aurora_hosting.store.inbox import Accepted, Request
from aurora_hosting.store.keys import digest
from aurora_hosting.store.starts import Start
from aurora_hosting.store.workflows import WorkflowRecord


def take_in_requests(database: Database, cluster: Cluster) -> bool:
    """Whether it wrote anything, which uses up the fence."""
    if not cluster.has_requests:
        return False
    requests = inbox.requests(database)
    found = {name: workflows.find(database, name)[1] for name in {r.workflow for r in requests}}
    accepted = []
    for request in requests:
        if workflow := found[request.workflow]:
            accepted.append(_accept(workflow, request))
        else:
            logger.warning("Dropped a start from SQL: there is no workflow {!r}.", request.workflow)
    inbox.settle(database, cluster.fence, requests, accepted)
    return True


def _accept(workflow: WorkflowRecord, request: Request) -> Accepted:
    """The caller has gone, so bad input becomes a failed run, where it can be seen."""
    own_key = digest("inbox", request.id)
    try:
        parameters = json.loads(request.parameters or "{}")
        start = start_of(workflow, parameters, title=request.title, key=request.start_key)
    except (InputError, ValueError, RecursionError) as error:
        return Accepted(workflow, Start(own_key, "{}"), f"Refused a start from SQL. {error}")
    return Accepted(workflow, start if request.start_key else start._replace(start_key=own_key))
