"""What a look at a folder or table finds, and the run that an event asks for."""

from collections.abc import Sequence
from threading import Event as Flag
from typing import Any, NamedTuple, Protocol

from aurora_hosting.errors import InputError
from aurora_hosting.requests import start_of
from aurora_hosting.store.inbox import Accepted
from aurora_hosting.store.starts import Start
from aurora_hosting.store.trigger_items import Item
from aurora_hosting.store.workflows import WorkflowRecord
from aurora_hosting.triggers.spec import Spec

Position = dict[str, Any]


class Event(NamedTuple):
    label: str  # names it in an error
    value: object


class Look(NamedTuple):
    """Committed as one, or not at all."""

    position: Position | None  # None until what was already there has been noted
    events: Sequence[Event] = ()
    items: Sequence[Item] = ()
    has_more: bool = False  # to look at right away
    is_expecting: bool = False  # an event is on its way


class Source(Protocol):
    def begin(self, added_at: int) -> Look:
        """Note some of what was there when the trigger was added, by this machine's clock."""

    def look(self, position: Position, now: float) -> Look:
        """What it finds is found again by a later look, unless it is accepted."""

    def accept(self, look: Look) -> None:
        """It was committed."""

    def pulse(self) -> object:
        """A value that changes when a further event comes."""

    def wait(self, seconds: float, stop: Flag) -> None:
        """It may return early if there is reason to look."""

    def close(self) -> None: ...


def run_for(workflow: WorkflowRecord, spec: Spec, event: Event, start_key: str) -> Accepted:
    """Nobody is there to be told, so an event that does not fit becomes a failed run."""
    try:
        start = start_of(workflow, {spec.parameter: event.value})
    except InputError as error:
        refusal = f"Refused a start for {event.label}. {error}"
        return Accepted(workflow, Start(start_key, "{}"), refusal)
    return Accepted(workflow, start._replace(start_key=start_key))
