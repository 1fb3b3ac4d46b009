"""What the declaration of an execution option contains."""

from enum import StrEnum
from typing import Literal, NamedTuple

from aurora_hosting.options.kinds import ValueKind


class Mode(StrEnum):
    """The kinds of schedule."""

    MANUAL = "manual"
    ONCE = "once"
    AT = "at"
    REPEAT = "repeat"
    CRON = "cron"
    ALWAYS = "always"


class FormSection(StrEnum):
    """The sections of the panel's form, in their order."""

    SCHEDULE = "Schedule"
    LIMITS = "Failures and limits"
    PLACEMENT = "Placement"
    PROCESS = "Process"
    ABOUT = "About"  # These options describe a workflow, and have no effect on its runs.


class FormField(NamedTuple):
    """How an option appears in the panel's form."""

    section: FormSection
    label: str
    hint: str | None = None
    placeholder: str | None = None


class OptionSpec(NamedTuple):
    """The declaration of one option.

    An operator may change options that decide when and how often code runs. Options that decide
    what runs, where, and with which secrets need a deployer, which is the default.
    """

    kind: ValueKind
    help: str | None  # The flag's help. With None, the option has no flag.
    form: FormField | None
    role: Literal["operator", "deployer", "admin"] = "deployer"
    metavar: str | None = None  # This replaces the kind's name for the flag's value.
    flag_names: tuple[str, ...] = ()  # By default, `retry_delay` has the flag `--retry-delay`.
    modes: tuple[Mode, ...] = ()  # The option applies only to these schedules, if any are given.
    is_local: bool = False  # `aurora run`, which uses no node, takes the flag too.
    is_sensitive: bool = False  # The API shows the value only to a deployer.
    alias: str | None = None  # The flag has this name, and a keyword or a key may have it too.
    is_keyword: bool = True  # `@workflow`, the client and the API accept the option by its name.
