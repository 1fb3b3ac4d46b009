"""What an executor is told about its run."""

import json
import os

from aurora_hosting.supervisor.messages import Launch
from aurora_workflows._wire import pack

_VARIABLE_LIMIT = 32_000  # what Windows allows


def encode_request(launch: Launch) -> bytes:
    parameters = {} if launch.parameters == "{}" else json.loads(launch.parameters)
    environment = launch.environment | {
        "AURORA_RUN_ID": str(launch.claim[0]),
        "AURORA_DUE_AT": launch.due_at,
    }
    if parameters and launch.function is None and len(launch.parameters) <= _VARIABLE_LIMIT:
        environment["AURORA_PARAMETERS"] = launch.parameters
    return pack(
        {
            "run_id": launch.claim[0],
            "workflow": launch.workflow,
            "attempt": launch.attempt,
            "due_at": launch.due_at,
            "idempotency_key": launch.idempotency_key,
            "folder": os.path.abspath(launch.folder),
            "workdir": launch.workdir,
            "entry": launch.entry,
            "function": launch.function,
            "parameters": parameters,
            "arguments": launch.arguments,
            "environment": environment,
        }
    )
