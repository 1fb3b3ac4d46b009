"""Turns a step or an item that may start into the run that does its work."""

import json
from collections import defaultdict
from dataclasses import replace
from functools import cached_property
from typing import Any

from aurora_hosting.errors import InputError
from aurora_hosting.operations.lookup import find_workflow
from aurora_hosting.options.placing import placing_options
from aurora_hosting.pipelines.definition import Step
from aurora_hosting.pipelines.inputs import (
    Path,
    child_inputs,
    parts_of,
    passed_on,
    paths_in,
    paths_named_by,
    values_from,
)
from aurora_hosting.pipelines.planner import Ending, Plan, Unit
from aurora_hosting.pipelines.step_options import step_options
from aurora_hosting.secrets.run_secrets import RunSecrets, Vault
from aurora_hosting.store.access.sealed_format import (
    SealedParameter,
    dump_parameters,
    load_parameters,
)
from aurora_hosting.store.pipelines import progress
from aurora_hosting.store.pipelines.progress import StoredStep
from aurora_hosting.store.pipelines.step_runs import ChildStart, StepQueue, StepRun, StepStart
from aurora_hosting.store.runs.attempts import Assignment
from aurora_hosting.store.sql.digests import fresh_key
from aurora_hosting.store.workflows.definitions import WorkflowRecord
from aurora_hosting.workflows.continuing.inheritance import for_child, for_step
from aurora_hosting.workflows.start_requests import start_of


class Launcher:
    """Makes the starts for one run of a pipeline.

    A value with a secret is passed on as it was encrypted. The master needs the key only to check
    the parameters of another workflow.
    """

    def __init__(self, run: Assignment, vault: Vault) -> None:
        self._run = run
        self._vault = vault
        # This has the encrypted parts of each parameter and result, by the start of their paths.
        self._sealed: dict[Path, list[SealedParameter]] = defaultdict(list)
        for path, sealed in load_parameters(run.sealed_parameters):
            self._sealed["params", path[0]].append(SealedParameter(["params", *path], sealed))
        self._placed: dict[str, tuple[str, StepQueue]] = {}
        self._named: dict[str, tuple[list[Path], list[Path]]] = {}
        self._workflows: dict[str, WorkflowRecord] = {}

    def note_sealed_result(self, unit: Unit, sealed: str) -> None:
        path: list[Any] = ["steps", unit.step, "result"]
        path += [] if unit.position is None else [unit.position]
        self._sealed["steps", unit.step].append(SealedParameter(path, sealed))

    def forget_workflows(self) -> None:
        """A step starts the version that is current, so each turn reads the workflows again."""
        self._workflows.clear()

    def step_start(self, plan: Plan, unit: Unit, earlier: StoredStep | None) -> StepStart:
        run, step = self._run, plan.pipeline.steps[unit.step]
        if step.name not in self._placed:
            # The concurrency limits no step. It says whether other runs may change kept files.
            own = replace(step_options(step, run.options), concurrency=run.options.concurrency)
            queue = StepQueue.of(run.workflow_id, placing_options(own).to_json())
            self._placed[step.name] = own.to_json(), queue
        options, queue = self._placed[step.name]
        retry_of = earlier.child_id if earlier and earlier.child_status else None
        row = StepRun(
            fresh_key(),
            run.id,
            step.name,
            unit.position,
            queue.step_queue,
            run.day.isoformat(),
            options,
            *self._inputs(plan, step, unit),
            retry_of,
        )
        if not (retry_of and earlier):
            return StepStart(queue, row)
        database, is_new_code = self._vault.database, earlier.child_version != run.version
        return StepStart(
            queue, row, for_step(database, retry_of, row.start_key, is_new_code=is_new_code)
        )

    def child_start(self, plan: Plan, unit: Unit, earlier: StoredStep | None) -> ChildStart:
        """Raises AuroraError if the step's workflow cannot be started with these values."""
        step = plan.pipeline.steps[unit.step]
        workflow = self._workflow(step.workflow)
        secrets = RunSecrets.of(self._vault, self._run)
        inputs = json.loads(secrets.open_parameters(*self._inputs(plan, step, unit)))
        values = values_from(inputs, step, unit.position, plan.values_for(unit))
        try:
            parameters, arguments = child_inputs(step, values)
            start = start_of(workflow, parameters, arguments=arguments, day=self._run.day)
        except InputError as error:
            raise InputError(secrets.mask.text(str(error))) from None
        retry_of = earlier.child_id if earlier and earlier.child_status else None
        start = secrets.stored_start(start)._replace(parent_id=self._run.id, retry_of=retry_of)
        version = earlier.child_version if earlier else None
        return ChildStart(
            workflow, start, for_child(self._vault.database, workflow, start, version)
        )

    @cached_property
    def _workflows_above(self) -> set[int]:
        return progress.workflows_above(self._vault.database, self._run.id)

    def _workflow(self, name: str) -> WorkflowRecord:
        if name not in self._workflows:
            self._workflows[name] = find_workflow(self._vault.database, name, self._run.reach)
        workflow = self._workflows[name]
        if workflow.id in self._workflows_above:
            raise InputError(
                f"{workflow.name} would start itself, because this step is part of one of its "
                "runs. Remove the step, or name another workflow."
            )
        return workflow

    def _inputs(self, plan: Plan, step: Step, unit: Unit) -> tuple[str, str | None]:
        """Return the JSON of the values for the step's placeholders, and their encrypted parts."""
        values = plan.values_for(unit)
        if step.name not in self._named:
            named = [*paths_named_by(step), *paths_in(self._run.options.env)]
            named += [("params", name) for name in passed_on(step, values.parameters)]
            self._named[step.name] = named, list(paths_in(step.for_each))
        paths, listed = self._named[step.name]
        known: dict[str, Any] = {"params": values.parameters, **(values.pipeline or {})}
        item = {} if unit.position is None else {"item": known["item"]}
        if any(path[:2] in self._sealed for path in listed):
            item, paths = {}, [*paths, *listed]  # The node takes the item from the exact list.
        paths = [path for path in paths if path[1] in known[path[0]]]
        with_secrets = {
            (root, name)
            for root, name, *_ in paths
            if (root, name) in self._sealed
            if root == "params" or plan.outcomes[name].status == Ending.COMPLETED
        }
        inputs = parts_of(known, [path[:2] if path[:2] in with_secrets else path for path in paths])
        sealed = [part for start in with_secrets for part in self._sealed[start]]
        return json.dumps(item | inputs), dump_parameters(sealed)
