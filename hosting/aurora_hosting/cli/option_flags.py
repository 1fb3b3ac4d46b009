"""The flags for execution options, derived from the declarations in `aurora_hosting.options`."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Annotated, Any, TypeVar

from typer import Option

from aurora_hosting.options.declarations import CALENDAR_OPTIONS, SPECS
from aurora_hosting.options.kinds import Shape


class OptionFlags:
    """The values that a command got for a group of flags. The client checks them."""

    def keywords(self) -> dict[str, Any]:
        """Return the flags that the user gave, as keywords for `@workflow` or the client."""
        return {
            name: SPECS[name].kind.from_flag(value)
            for name, value in vars(self).items()
            if value is not None
        }


Flags = TypeVar("Flags", bound=OptionFlags)


def flag_name(option: str) -> str:
    alias = SPECS[option].alias if option in SPECS else None
    return (alias or option).replace("_", "-")


def flag_annotation(option: str) -> Any:
    """Return the annotation from which typer makes the option's flag."""
    spec, name = SPECS[option], flag_name(option)
    shape = spec.kind.shape
    if shape in (Shape.SWITCH, Shape.BOOLEAN):
        names = f"--{name}" if shape is Shape.SWITCH else f"--{name}/--no-{name}"
        return Annotated[bool | None, Option(names, help=spec.help)]
    metavar = spec.metavar or spec.kind.metavar
    flag = Option(*(spec.flag_names or [f"--{name}"]), metavar=metavar, help=spec.help)
    if shape is Shape.SINGLE:
        return Annotated[str | None, flag]
    return Annotated[list[str] | None, flag]


def _with_flags(options: Iterable[str]) -> Callable[[type[Flags]], type[Flags]]:
    """Make the class a dataclass with one field for each of the options that has a flag."""

    def decorate(group: type[Flags]) -> type[Flags]:
        names = [name for name in options if SPECS[name].help]
        group.__annotations__ = {name: flag_annotation(name) for name in names}
        for name in names:
            setattr(group, name, None)
        return dataclass(repr=False, eq=False)(group)

    return decorate


@_with_flags(SPECS)
class ExecutionFlags(OptionFlags):
    """The flags of `aurora publish` and `aurora set`."""


@_with_flags(name for name, spec in SPECS.items() if spec.is_local)
class LocalRunFlags(OptionFlags):
    """The flags of `aurora run`, which uses no node."""


@_with_flags(CALENDAR_OPTIONS)
class CalendarFlags(OptionFlags):
    """The flags of `aurora next`."""
