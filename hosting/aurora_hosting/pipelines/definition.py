"""A checked pipeline. The bundle's manifest stores it as JSON, so a node never reads TOML."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import Any

from aurora_hosting.bundles.jobs import MODULE, NOTEBOOK, PYTHON, SQL, Job

MAX_STEPS = 5_000
MAX_ITEMS = 10_000  # One step with `for_each` may have this many items.
MAX_ITEMS_IN_RUN = 50_000  # A new master reads all of them between two heartbeats.


class StepKind(StrEnum):
    """What a step does. Each value is the key that says so in the file."""

    RUN = "run"
    COMMAND = "command"
    WORKFLOW = "workflow"
    ACTION = "action"
    APPROVE = "approve"
    SLEEP = "sleep"


class When(StrEnum):
    """How the steps that a step needs must end for it to run."""

    COMPLETED = "completed"
    FAILED = "failed"
    ENDED = "ended"


@dataclass(frozen=True, kw_only=True)
class Step:
    name: str
    kind: StepKind
    job: Job | None = None  # A file, a command and an action have this.
    workflow: str = ""
    seconds: float = 0  # A sleep lasts this long.
    question: str = ""  # An `approve` step asks this. It may hold placeholders.
    by: tuple[str, ...] = ()  # These people and groups may answer.
    schema: dict[str, Any] | None = None  # This describes the parameters of a `@workflow` function.
    # These are the step's `parameters`, or an action's `with`. They may hold placeholders.
    parameters: dict[str, Any] = field(default_factory=dict)
    defaults: dict[str, Any] = field(default_factory=dict)  # The file declares these parameters.
    statement: str = ""  # The SQL of the actions `sql` and `tsql`, which runs as a file does.
    options: dict[str, Any] = field(default_factory=dict)  # This is a checked layer.
    needs: tuple[str, ...] = ()
    when: When = When.COMPLETED
    for_each: list[Any] | str | None = None  # A text is a placeholder that stands for the list.
    limit: int = 0  # This many items run at once. 0 is no limit.
    skip_on: tuple[int, ...] = ()

    @property
    def has_items(self) -> bool:
        return self.for_each is not None

    @property
    def takes_any_parameter(self) -> bool:
        """Return whether the step's code may read parameters that it does not declare."""
        if self.schema:
            return self.schema["additionalProperties"] is not False
        return bool(self.job and self.job.kind in (PYTHON, MODULE, SQL, NOTEBOOK))

    def to_dict(self) -> dict[str, Any]:
        """Return JSON values. Defaults are omitted, because there may be thousands of steps."""
        given = {name: value for name, value in asdict(self).items() if value != _DEFAULTS[name]}
        return {"name": self.name, **given, "kind": self.kind}

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> "Step":
        tuples = {key: tuple(data.get(key, ())) for key in ("needs", "skip_on", "by")}
        words = {"kind": StepKind(data["kind"]), "when": When(data.get("when", When.COMPLETED))}
        job: dict[str, Any] = {
            k: tuple(v) if isinstance(v, list) else v for k, v in data.get("job", {}).items()
        }
        return cls(**{**data, **tuples, **words, "job": Job(**job) if job else None})


_DEFAULTS = asdict(Step(name="", kind=StepKind.RUN))


@dataclass(frozen=True)
class Pipeline:
    steps: dict[str, Step]  # The steps are in the order of the file.

    @classmethod
    def of(cls, steps: Iterable[Step]) -> "Pipeline":
        return cls({step.name: step for step in steps})

    @cached_property
    def followers(self) -> dict[str, list[str]]:
        """Return, for each step, the steps that name it in `needs`."""
        followers: dict[str, list[str]] = {name: [] for name in self.steps}
        for step in self.steps.values():
            for need in step.needs:
                followers[need].append(step.name)
        return followers

    @cached_property
    def questions(self) -> list[Step]:
        return [step for step in self.steps.values() if step.kind == StepKind.APPROVE]

    def steps_before(self, names: Iterable[str]) -> list[str]:
        """Return the steps that one of these needs, directly or through other steps."""
        found, unvisited = set[str](), list(names)
        while unvisited:
            new = {*self.steps[unvisited.pop()].needs} - found
            found |= new
            unvisited += new
        return [name for name in self.steps if name in found]

    def with_later_steps(self, names: Iterable[str]) -> set[str]:
        """Return these steps, and all that need one of them directly or through other steps."""
        found = set(names)
        unvisited = list(found)
        while unvisited:
            new = [name for name in self.followers[unvisited.pop()] if name not in found]
            found.update(new)
            unvisited += new
        return found

    def to_dict(self) -> dict[str, Any]:
        return {"steps": [step.to_dict() for step in self.steps.values()]}

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> "Pipeline":
        return cls.of(map(Step.from_dict, data["steps"]))
