"""Checks a request to start a run."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from aurora_hosting.errors import InputError
from aurora_hosting.options.layers import check_arguments
from aurora_hosting.options.titles import check_title, fill_title
from aurora_hosting.parameters import check_parameters
from aurora_hosting.store.keys import digest, fresh_key
from aurora_hosting.store.starts import Start
from aurora_hosting.store.workflows import WorkflowRecord, title_key

MOST_STARTS = 500  # in one transaction
MOST_CHARACTERS = 4 << 20


def start_of(
    workflow: WorkflowRecord,
    parameters: Mapping[str, Any],
    *,
    title: str | None = None,
    key: str | None = None,
    arguments: Sequence[str] | None = None,
) -> Start:
    schema = workflow.version.parameter_schema
    if workflow.parameters:
        # Checked first, which gives the names their declared spelling.
        parameters = {**workflow.parameters, **check_parameters(schema, parameters, partial=True)}
    values = check_parameters(schema, parameters)
    if title is not None:
        check_title(title)
    elif workflow.options.title:
        title = fill_title(workflow.options.title, schema, values)
    if key == "":
        raise InputError("The key is empty. Give one that names this piece of work, or none.")
    return Start(
        start_key=fresh_key() if key is None else digest(workflow.id, str(key)),
        parameters=json.dumps(values),
        arguments=None if arguments is None else json.dumps(check_arguments(arguments)),
        title=title,
        title_key=title_key(workflow.name, title),
    )


def batches(starts: Sequence[Start]) -> Iterator[list[Start]]:
    batch: list[Start] = []
    characters = 0
    for start in starts:
        batch.append(start)
        characters += len(start.parameters)
        if len(batch) == MOST_STARTS or characters > MOST_CHARACTERS:
            yield batch
            batch, characters = [], 0
    if batch:
        yield batch
