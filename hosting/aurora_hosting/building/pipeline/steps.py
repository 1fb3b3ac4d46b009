"""Reads the table of one step."""

import json
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from typing import Any

from aurora_hosting.building.pipeline.action_checks import (
    SQL_KEYWORDS,
    action_job,
    check_keywords,
    secret_paths,
    with_statement,
)
from aurora_hosting.building.pipeline.placeholder_checks import texts_in
from aurora_hosting.bundles.job_sources import command_job
from aurora_hosting.bundles.jobs import SQL
from aurora_hosting.common.messages import shown
from aurora_hosting.common.toml_file import TomlFile
from aurora_hosting.common.toml_lines import Key
from aurora_hosting.errors import InputError
from aurora_hosting.options import values
from aurora_hosting.options.declarations import KEYWORDS
from aurora_hosting.options.layers import merge_layers
from aurora_hosting.options.placeholders import placeholders_in
from aurora_hosting.options.toml_options import read_options
from aurora_hosting.parameters.checks import check_parameters
from aurora_hosting.pipelines.definition import MAX_ITEMS, Step, StepKind, When
from aurora_hosting.pipelines.inputs import passed_on
from aurora_hosting.pipelines.step_options import WHOLE_PIPELINE
from aurora_hosting.workflows.changes import check_name
from aurora_workflows._protocol.questions import Question, checked_names
from aurora_workflows.durations import parse_duration

# Given a step and the text of its `run`, this returns the step with what the file declares.
WithFile = Callable[[Step, str], Step]

_NAME = re.compile(r"\w[\w-]{0,99}")
_ORDER = {"needs", "when"}
_ITEMS = {"for_each", "limit"}
_LIMITS = {"retries", "retry_delay", "timeout"}
_OPTIONS = KEYWORDS.keys() - WHOLE_PIPELINE
KEYS_OF_KIND = {
    StepKind.RUN: {*_ORDER, *_ITEMS, *_OPTIONS, "skip_on"},
    StepKind.COMMAND: {*_ORDER, *_ITEMS, *_OPTIONS, "skip_on"} - {"parameters", "connection"},
    StepKind.WORKFLOW: {*_ORDER, *_ITEMS, *_LIMITS, "args", "parameters", "skip_on"},
    StepKind.ACTION: {*_ORDER, *_ITEMS, *_OPTIONS, "with"} - {"args", "parameters"},
    StepKind.APPROVE: {*_ORDER, "by", "timeout"},
    StepKind.SLEEP: _ORDER,
}
STEP_KEYS = sorted({*map(str, StepKind), *KEYWORDS, *_ORDER, *_ITEMS, "skip_on", "with", "by"})
_ADVICE = {
    StepKind.WORKFLOW: " That workflow runs with its own options.",
    StepKind.ACTION: " The action's keywords go in `with`.",
}


def check_step_name(name: str) -> None:
    if not _NAME.fullmatch(name):
        cause = "cannot name a step. Use up to 100 letters, digits, _ and -."
        raise InputError(f"{shown(name)} {cause}")


def needs_of(file: TomlFile, name: str, table: Mapping[str, Any]) -> list[str]:
    needs = table.get("needs", [])
    needs = [needs] if isinstance(needs, str) else needs
    if isinstance(needs, list) and all(isinstance(need, str) for need in needs):
        return needs
    file.refuse(("steps", name, "needs"), 'needs must list steps, as in needs = ["load"].')
    return []


class StepReader:
    """Records the step's mistakes in the file. A step that has any must not be used."""

    def __init__(
        self, file: TomlFile, name: str, table: Mapping[str, Any], shared: Collection[str]
    ) -> None:
        """`shared` names the parameters that the pipeline declares."""
        self._file, self._name, self._shared = file, name, shared
        self._key: Key = ("steps", name)
        self._table = file.known(self._key, table, STEP_KEYS)
        self._is_spelled_right = len(self._table) == len(table)

    def read(self, needs: list[str], with_file: WithFile) -> Step:
        with self._file.checking(self._key):
            check_step_name(self._name)
        kind = self._kind()
        self._drop_misplaced_keys(kind)
        options = read_options(self._file, self._key, self._table)
        step = Step(
            name=self._name,
            kind=kind or StepKind.RUN,
            needs=tuple(dict.fromkeys(needs)),
            when=self._value("when", self._when, When.COMPLETED),
            for_each=self._value("for_each", _for_each, None),
            limit=self._value("limit", self._limit, 0),
            skip_on=self._value("skip_on", _exit_codes, ()),
            by=self._value("by", _people, ()),
            parameters=options.pop("parameters", {}),
        )
        if kind:
            step = self._value(kind, lambda given: self._with_work(step, given, with_file), step)
        if step.job and step.job.kind != SQL and "connection" in options:
            self._refuse("connection", "connection is only for a .sql file or the action sql.")
        self._check_parameters(step)
        return replace(step, options=merge_layers(step.options, options))

    def _kind(self) -> StepKind | None:
        kinds = [StepKind(key) for key in self._table if key in tuple(StepKind)]
        if len(kinds) > 1:
            cause = f"{self._name} has both {kinds[0]} and {kinds[1]}. Make a step for each."
            self._refuse(kinds[1], cause)
        elif kinds:
            return kinds[0]
        elif self._is_spelled_right:
            cause = f"{self._name} does nothing. Give it one of {', '.join(StepKind)}."
            self._file.refuse(self._key, cause)
        return None

    def _drop_misplaced_keys(self, kind: StepKind | None) -> None:
        for key in list(self._table):
            if key in WHOLE_PIPELINE:
                advice = " To limit the items that run at once, use limit." * (key == "concurrency")
                cause = f"is for the whole pipeline. Move it above the first table.{advice}"
            elif kind and key != kind and key not in KEYS_OF_KIND[kind]:
                cause = f"has no effect on a step with {kind}.{_ADVICE.get(kind, '')}"
            else:
                continue
            self._refuse(key, f"{key} {cause}")
            del self._table[key]

    def _with_work(self, step: Step, given: object, with_file: WithFile) -> Step:
        if step.kind == StepKind.SLEEP:
            return replace(step, seconds=parse_duration(values.text(given)))
        if isinstance(given, str) and not given.strip():
            raise InputError("It is empty. Fill it in.")
        if not isinstance(given, str):
            raise InputError(f"It must be text in quotes, and it is {shown(given)}.")
        if step.kind == StepKind.COMMAND:
            return replace(step, job=command_job(given))
        if step.kind == StepKind.APPROVE:
            return replace(step, question=Question.checked(given).text)
        if placeholders_in(given, in_pipeline=True):
            raise InputError("It cannot hold a placeholder. Put that in args or parameters.")
        if step.kind == StepKind.WORKFLOW:
            return replace(step, workflow=check_name(given))
        if step.kind == StepKind.RUN:
            return with_file(step, given)
        key = (*self._key, "with")
        keywords = self._file.table(key, self._table.get("with", {}))
        if given in SQL_KEYWORDS:
            return with_statement(self._file, key, step, given, keywords)
        job = action_job(given)
        check_keywords(self._file, key, given, keywords)
        options = {"args": list(secret_paths(keywords))}
        return replace(step, job=job, parameters=keywords, options=options)

    def _check_parameters(self, step: Step) -> None:
        """Check what can be checked before the placeholders have values."""
        key = (*self._key, "with" if step.kind == StepKind.ACTION else "parameters")
        schema = step.schema
        if schema:
            later: dict[Any, Any] = {name: {} for (name, *_), _ in texts_in((), step.parameters)}
            if schema["additionalProperties"] is False:
                later = {name: {} for name in later if name in schema["properties"]}
            known = {*step.defaults, *passed_on(step, self._shared)}
            required = [name for name in schema.get("required", ()) if name not in known]
            schema = {**schema, "properties": schema["properties"] | later, "required": required}
        try:
            check_parameters(schema, step.parameters)
        except InputError as error:
            causes = getattr(error, "fields", {"": str(error)})
            for field, cause in causes.items():
                self._file.refuse((*key, field.partition(".")[2]), cause)

    def _when(self, given: object) -> When:
        when = When(values.one_of(*When)(given))
        if when != When.COMPLETED and not self._table.get("needs"):
            raise InputError("It asks how the steps in needs ended, and this step needs none.")
        return when

    def _limit(self, given: object) -> int:
        if "for_each" not in self._table:
            raise InputError("It limits the items that run at once, so it needs for_each.")
        return values.whole_number(0)(given)

    def _value(self, key: str, check: Callable[[Any], Any], default: Any) -> Any:
        if key in self._table:
            with self._file.checking((*self._key, str(key)), f"{key} is wrong. "):
                return check(self._table[key])
        return default

    def _refuse(self, key: str, cause: str) -> None:
        self._file.refuse((*self._key, str(key)), cause)


def _for_each(given: object) -> list[Any] | str:
    if isinstance(given, list):
        if len(given) > MAX_ITEMS:
            raise InputError(f"It has {len(given):,} items, and the limit is {MAX_ITEMS:,}.")
        json.dumps(given, allow_nan=False)
        return given
    if isinstance(given, str):
        found = placeholders_in(given, in_pipeline=True)
        if found and found[0].text == given.strip() and found[0].root != "day":
            return given.strip()
    raise InputError('Write a list such as ["a", "b"], or a result as "{{steps.NAME.result}}".')


def _people(given: object) -> tuple[str, ...]:
    names = checked_names(given)
    if any(texts_in((), [*names])):  # Whoever starts a run must not choose who approves it.
        raise InputError("It cannot hold a placeholder. Name the people or groups.")
    return names


def _exit_codes(given: object) -> tuple[int, ...]:
    codes: list[Any] = given if isinstance(given, list) else [given]
    if not all(type(code) is int and 0 < code < 2**32 for code in codes):
        raise InputError("Write exit codes above 0, as in skip_on = [3].")
    return tuple(codes)
