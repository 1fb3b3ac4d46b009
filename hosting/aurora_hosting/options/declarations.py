"""Every execution option, declared once.

To add an option, add a field to `Options`, and read it in the code that needs it:

    nice: Annotated[
        int,
        OptionSpec(kinds.whole_number(), "Lower its CPU priority.", FormField(PROCESS, "Nice")),
    ] = 0

The flag, the `@workflow` keyword, the check, the role rule, the API field and the panel's form
field all come from that declaration. `python -m aurora_hosting.options.keywords` then tells
authors' type checkers about the new keyword.
"""

import json
from copy import copy
from dataclasses import asdict, dataclass, field, fields
from functools import cached_property
from typing import Annotated, Any, Literal, get_args, get_origin

from aurora_hosting.access.reach import Reach
from aurora_hosting.options import kinds
from aurora_hosting.options.kinds import Shape
from aurora_hosting.options.spec import FormField, FormSection, Mode, OptionSpec
from aurora_hosting.options.values import MAX_COUNT
from aurora_hosting.timetables.schedule import CronSchedule, Shift
from aurora_workflows.durations import format_duration

SCHEDULE, LIMITS = FormSection.SCHEDULE, FormSection.LIMITS
PLACEMENT, PROCESS, ABOUT = FormSection.PLACEMENT, FormSection.PROCESS, FormSection.ABOUT

_CRON = (Mode.CRON,)
_CRON_OR_AT = (Mode.CRON, Mode.AT)
CONNECTION_VARIABLE = "AURORA_CONNECTION"


@dataclass(frozen=True, kw_only=True)
class Options:
    """The checked options of a workflow or a run. Durations are in seconds.

    The help and the form list the options in this order.
    """

    mode: Annotated[
        Mode,
        OptionSpec(
            kinds.choice(
                manual="When started or triggered",
                cron="On a cron schedule",
                repeat="Repeatedly, with a pause",
                at="Once, at a time",
                once="Once, now",
                always="Always, as a service",
            ),
            None,
            FormField(SCHEDULE, "Run"),
            role="operator",
            is_keyword=False,  # Users set it with the option that is named after the mode.
        ),
    ] = Mode.MANUAL
    cron: Annotated[
        list[str],
        OptionSpec(
            kinds.CRON,
            "Five fields, or six with seconds first. Repeatable.",
            FormField(
                SCHEDULE, "Cron expression", "One on each line", placeholder="0 6 * * MON-FRI"
            ),
            role="operator",
            modes=_CRON,
        ),
    ] = field(default_factory=list)
    repeat: Annotated[
        float | None,
        OptionSpec(
            kinds.DURATION,
            "Queue again that long after each run ends.",
            FormField(SCHEDULE, "Pause", "After each run ends", placeholder="5m"),
            role="operator",
            metavar="PAUSE",
            modes=(Mode.REPEAT,),
        ),
    ] = None
    at: Annotated[
        str | None,
        OptionSpec(
            kinds.TIME,
            "Run once at that time, as '2027-01-31 06:00'.",
            FormField(SCHEDULE, "Time", "In its time zone", placeholder="2027-01-31 06:00"),
            role="operator",
            modes=(Mode.AT,),
        ),
    ] = None
    timezone: Annotated[
        str,
        OptionSpec(
            kinds.ZONE,
            "For --cron, --at and a run's day. Default: the first publisher's.",
            FormField(SCHEDULE, "Time zone"),
            role="operator",
        ),
    ] = field(kw_only=False)
    overlap: Annotated[
        Literal["skip", "queue", "replace"],
        OptionSpec(
            kinds.choice(skip="Skip", queue="Queue", replace="Replace it"),
            "A due time while a run is live. Default: skip.",
            FormField(SCHEDULE, "If the last run is still live"),
            role="operator",
            modes=_CRON_OR_AT,
        ),
    ] = "skip"
    missed: Annotated[
        Literal["once", "skip", "all"],
        OptionSpec(
            kinds.choice(once="Run once", skip="Skip", all="Run each"),
            "Due times that passed with no node. Default: once.",
            FormField(SCHEDULE, "Missed due times"),
            role="operator",
            modes=_CRON_OR_AT,
        ),
    ] = "once"
    missed_within: Annotated[
        float | None,
        OptionSpec(
            kinds.TIME_LIMIT,
            "Drop older missed due times.",
            FormField(SCHEDULE, "Only if missed within", placeholder="Any time"),
            role="operator",
            modes=_CRON_OR_AT,
        ),
    ] = None
    calendar: Annotated[
        list[str],
        OptionSpec(
            kinds.CALENDARS,
            "Only on its business days: US, DE-BY, NYSE, MON-FRI.",
            FormField(SCHEDULE, "Business days of", placeholder="US, DE-BY, NYSE"),
            role="operator",
            modes=_CRON,
        ),
    ] = field(default_factory=list)
    days_off: Annotated[
        list[str],
        OptionSpec(
            kinds.DAYS_OFF,
            "Your own, as 2027-12-24,2027-12-27..2027-12-31.",
            FormField(SCHEDULE, "Days off", placeholder="2027-12-27..2027-12-31"),
            role="operator",
            modes=_CRON,
        ),
    ] = field(default_factory=list)
    shift: Annotated[
        Shift | None,
        OptionSpec(
            kinds.SHIFT,
            "Move to that business day. Default: skip.",
            FormField(SCHEDULE, "On a day off"),
            role="operator",
            modes=_CRON,
        ),
    ] = None
    # `starts` and `ends` are stored as the user wrote them, and are read in the time zone.
    starts: Annotated[
        str | None,
        OptionSpec(
            kinds.DATE,
            "The first day for cron.",
            FormField(SCHEDULE, "First day", placeholder="None"),
            role="operator",
            modes=_CRON,
        ),
    ] = None
    ends: Annotated[
        str | None,
        OptionSpec(
            kinds.DATE,
            "The last day for cron.",
            FormField(SCHEDULE, "Last day", placeholder="None"),
            role="operator",
            modes=_CRON,
        ),
    ] = None

    retries: Annotated[
        int,
        OptionSpec(
            kinds.whole_number(),
            "Further attempts after a failure. Default: 0.",
            FormField(LIMITS, "Retries", "Further attempts after a failure"),
            role="operator",
        ),
    ] = 0
    retry_delay: Annotated[
        float,
        OptionSpec(
            kinds.DURATION,
            "Before the first retry; then it doubles. Default: 5s.",
            FormField(LIMITS, "Retry delay", "Doubles with each retry", placeholder="5s"),
            role="operator",
        ),
    ] = 5
    timeout: Annotated[
        float | None,
        OptionSpec(
            kinds.TIME_LIMIT,
            "The longest attempt, as 30s, 5m or 2h.",
            FormField(LIMITS, "Timeout", "The longest attempt, as 30s or 2h", placeholder="None"),
            role="operator",
            is_local=True,
        ),
    ] = None
    deadline: Annotated[
        float | None,
        OptionSpec(
            kinds.TIME_LIMIT,
            "Alert if a run has not completed that long after it was due.",
            FormField(LIMITS, "Deadline", "Alert this long after it was due", placeholder="None"),
            role="operator",
        ),
    ] = None
    warn_after: Annotated[
        float | None,
        OptionSpec(
            kinds.TIME_LIMIT,
            "Alert if a run takes longer than that. The run goes on.",
            FormField(LIMITS, "Warn after", "Alert if a run takes longer", placeholder="None"),
            role="operator",
        ),
    ] = None
    lost_after: Annotated[
        float | None,
        OptionSpec(
            kinds.TIME_LIMIT,
            "How long a run may be out of touch before it is lost.",
            FormField(LIMITS, "Lost after", "Time out of touch", placeholder="Automatic"),
            role="operator",
        ),
    ] = None
    memory: Annotated[
        int | None,
        OptionSpec(
            kinds.size(lowest_mb=16),
            "The most memory for a run, as 500MB.",
            FormField(LIMITS, "Memory", "As 500MB or 2GB", placeholder="No limit"),
            role="operator",
            is_local=True,
        ),
    ] = None

    team: Annotated[
        str | None,
        OptionSpec(
            kinds.TEAM,
            "The team that it belongs to.",
            FormField(PLACEMENT, "Team", "Other teams do not see it", placeholder="None"),
            role="admin",
            is_local=True,
        ),
    ] = None
    reach: Annotated[
        list[str],
        OptionSpec(
            kinds.TEAMS,
            "It may also use this team's things, or `no-team` or `all`. Repeatable.",
            FormField(
                PLACEMENT, "Also reaches", "Other teams, no-team or all", placeholder="Its own team"
            ),
            role="admin",
        ),
    ] = field(default_factory=list)
    tags: Annotated[
        list[str],
        OptionSpec(
            kinds.TAGS,
            "Tags that the node must all have.",
            FormField(PLACEMENT, "Tags", "The node must have them all", placeholder="Any node"),
        ),
    ] = field(default_factory=list)
    # The stored value also includes the code's requires-python.
    python: Annotated[
        str | None,
        OptionSpec(
            kinds.PYTHON,
            "As 3.13 or '>=3.12'. Default: requires-python, or the node's own.",
            FormField(PLACEMENT, "Python", "As 3.13 or >=3.12", placeholder="The node's own"),
            is_local=True,
        ),
    ] = None
    concurrency: Annotated[
        int,
        OptionSpec(
            kinds.whole_number(),
            "Runs at once; 0 is no limit. Default: 1.",
            FormField(PLACEMENT, "Runs at once", "0 is no limit"),
            role="operator",
        ),
    ] = 1
    pool: Annotated[
        str | None,
        OptionSpec(
            kinds.POOL,
            "Each run needs a place in this pool. See `aurora pool`.",
            FormField(PLACEMENT, "Pool", "A limit that workflows share", placeholder="None"),
            role="operator",
        ),
    ] = None
    priority: Annotated[
        int,
        OptionSpec(
            kinds.whole_number(lowest=-MAX_COUNT),
            "Higher starts first. Default: 0.",
            FormField(PLACEMENT, "Priority", "Higher starts first"),
            role="operator",
        ),
    ] = 0

    title: Annotated[
        str | None,
        OptionSpec(
            kinds.TITLE,
            "As 'Video {id}'. One run with each title is live at a time.",
            FormField(PROCESS, "Title template", "As Video {id}", placeholder="None"),
            role="operator",
        ),
    ] = None
    workdir: Annotated[
        str | None,
        OptionSpec(
            kinds.TEXT,
            "The working folder. Nothing is then kept. Default: the run's own.",
            FormField(PROCESS, "Working folder", placeholder="The bundle's files"),
            metavar="FOLDER",
            is_local=True,
        ),
    ] = None
    keep: Annotated[
        list[str],
        OptionSpec(
            kinds.KEPT_GLOBS,
            "Keep only the matching files for later runs, or `none`. Repeatable.",
            FormField(PROCESS, "Kept files", "One glob on each line, or none", placeholder="All"),
        ),
    ] = field(default_factory=list)
    keep_limit: Annotated[
        int,
        OptionSpec(
            kinds.STORED_SIZE,
            "How much of the kept files the database stores. Default: 50MB.",
            FormField(PROCESS, "Limit of kept files", "As 50MB or 1GB", placeholder="50MB"),
        ),
    ] = 50 << 20
    outputs: Annotated[
        list[str],
        OptionSpec(
            kinds.GLOBS,
            "Attach the matching files that a run writes. Repeatable.",
            FormField(PROCESS, "Outputs", "One glob on each line", placeholder="None"),
            is_local=True,
        ),
    ] = field(default_factory=list)
    preload: Annotated[
        list[str],
        OptionSpec(
            kinds.PACKAGES,
            "It may be imported ahead of a run. Repeatable.",
            FormField(
                PROCESS,
                "Preloaded packages",
                "They may be imported ahead of a run",
                placeholder="None",
            ),
        ),
    ] = field(default_factory=list)
    # On a command line, the arguments follow `--`.
    args: Annotated[
        list[str],
        OptionSpec(
            kinds.ARGUMENTS,
            None,
            FormField(PROCESS, "Arguments", 'One on each line. Write a blank one in quotes: " "'),
            is_sensitive=True,
        ),
    ] = field(default_factory=list)
    env: Annotated[
        dict[str, str],
        OptionSpec(
            kinds.VARIABLES,
            "An environment variable. Repeatable.",
            FormField(PROCESS, "Environment", "NAME=VALUE on each line"),
            is_local=True,
            is_sensitive=True,
        ),
    ] = field(default_factory=dict)
    secret_env: Annotated[
        dict[str, str],
        OptionSpec(
            kinds.VARIABLES,
            "A variable that holds a secret. Repeatable.",
            FormField(PROCESS, "Secrets in the environment", "NAME=SECRET on each line"),
            metavar="NAME=SECRET",
        ),
    ] = field(default_factory=dict)
    connection: Annotated[
        str | None,
        OptionSpec(
            kinds.SECRET,
            "The secret with the connection string on which a .sql file runs.",
            FormField(PROCESS, "Connection", "The secret for a .sql file", placeholder="None"),
            is_local=True,
        ),
    ] = None

    description: Annotated[
        str | None,
        OptionSpec(
            kinds.DESCRIPTION,
            "What it does, for the people who look for it.",
            FormField(ABOUT, "Description", "What it does", placeholder="None"),
            role="operator",
        ),
    ] = None
    owner: Annotated[
        str | None,
        OptionSpec(
            kinds.OWNER,
            "Whom to ask about it. This gives no rights.",
            FormField(ABOUT, "Owner", "Whom to ask. This gives no rights", placeholder="None"),
            role="operator",
        ),
    ] = None
    labels: Annotated[
        list[str],
        OptionSpec(
            kinds.LABELS,
            "To search and group by. It chooses no node. Repeatable.",
            FormField(ABOUT, "Labels", "To search and group by", placeholder="billing, nightly"),
            role="operator",
            alias="label",
        ),
    ] = field(default_factory=list)

    # A node must have one of these. They come from the job, and users cannot set them.
    interpreters: list[str] = field(default_factory=list)
    # A project file's `schedules = false` sets this. No schedule or trigger then makes a run.
    is_resting: bool = False
    is_pipeline: bool = False  # Its runs have steps, and no process.
    # These are the names of the file that --env-file stored, and of its variables.
    env_file: str | None = None
    env_names: list[str] = field(default_factory=list)

    @property
    def cron_schedule(self) -> CronSchedule:
        days = tuple(self.calendar), tuple(self.days_off)
        return CronSchedule(
            tuple(self.cron), self.timezone, *days, self.shift, self.starts, self.ends
        )

    @property
    def reached(self) -> Reach:
        return Reach(self.team, self.reach)

    @property
    def secret_variables(self) -> dict[str, str]:
        """Return the secrets that a run gets when it starts, by their variables."""
        if self.connection:
            return {**self.secret_env, CONNECTION_VARIABLE: self.connection}
        return self.secret_env

    @cached_property
    def used(self) -> frozenset[str]:
        """Return the names of the options that affect a run, and differ from their defaults."""
        return frozenset(self._not_default()) - DESCRIBING_OPTIONS

    def _not_default(self) -> dict[str, Any]:
        values = {name: getattr(self, name) for name in OPTION_TYPES}
        return {name: value for name, value in values.items() if value != _DEFAULTS[name]}

    @property
    def unknown(self) -> tuple[str, ...]:
        """Return the stored options that this release cannot read. If any exist, nothing runs."""
        return ()

    def to_dict(self) -> dict[str, Any]:
        return {name: copy(getattr(self, name)) for name in OPTION_TYPES}

    def to_json(self) -> str:
        """Return the JSON for runs. It has only the used options, as every run keeps a copy."""
        return json.dumps({name: getattr(self, name) for name in OPTION_TYPES if name in self.used})

    def to_described_json(self) -> str:
        """Return the JSON for the workflow's own row, which also has the describing options."""
        return json.dumps(self._not_default())

    def describe_schedule(self) -> str:
        is_scheduled = self.mode != Mode.MANUAL
        return self._describe_mode() + ", resting" * (self.is_resting and is_scheduled)

    def _describe_mode(self) -> str:
        if self.mode == Mode.CRON:
            details = {
                "calendar": "+".join(self.calendar),
                "days off": len(self.days_off),
                "shift": self.shift,
                "starts": self.starts,
                "ends": self.ends,
            }
            given = "".join(f", {name} {value}" for name, value in details.items() if value)
            return f"cron {' | '.join(self.cron)} ({self.timezone}){given}"
        if self.mode == Mode.AT:
            return f"at {self.at}"
        if self.mode == Mode.REPEAT:
            return f"repeat {format_duration(self.repeat or 0)}"
        return str(self.mode)


# Users give these like any other option, but they are not fields of `Options`.
_MODE_SWITCHES = {
    "manual": OptionSpec(
        kinds.SWITCH, "Run only when started (the default).", None, role="operator"
    ),
    "once": OptionSpec(kinds.SWITCH, "Run once, now.", None, role="operator"),
    "always": OptionSpec(kinds.SWITCH, "Keep it running, as a service.", None, role="operator"),
}
_PARAMETERS = OptionSpec(
    kinds.PARAMETERS,
    "A parameter. Repeatable.",
    FormField(PROCESS, "Stored parameters", "NAME=VALUE on each line"),
    role="operator",
    flag_names=("-p", "--parameter"),
    is_local=True,
)

_HINTS = {one.name: one.type for one in fields(Options)}
_ANNOTATED = {
    name: get_args(hint) for name, hint in _HINTS.items() if get_origin(hint) is Annotated
}
_DEFAULTS = asdict(Options(timezone=""))

# The type of each stored option.
OPTION_TYPES: dict[str, Any] = _HINTS | {name: hint for name, (hint, _) in _ANNOTATED.items()}
# The declaration of each option that users can change.
SPECS: dict[str, OptionSpec] = {
    **_MODE_SWITCHES,
    **{name: spec for name, (_, spec) in _ANNOTATED.items()},
    "parameters": _PARAMETERS,
}
ALIASES = {spec.alias: name for name, spec in SPECS.items() if spec.alias}
KEYWORDS = {name: spec for name, spec in SPECS.items() if spec.is_keyword}
KEYWORDS |= {alias: SPECS[name] for alias, name in ALIASES.items()}
DESCRIBING_OPTIONS = frozenset(
    name for name, spec in KEYWORDS.items() if spec.form and spec.form.section is ABOUT
)
# These options hold named entries. A higher layer changes single entries, and keeps the others.
ENTRY_OPTIONS = tuple(name for name, spec in SPECS.items() if spec.kind.shape is Shape.ENTRIES)
ENTRY_FORMS = ", ".join(f"{name}.NAME" for name in ENTRY_OPTIONS)
# These options define the schedule together. A higher layer replaces all of them or none.
MODE_OPTIONS = ("mode", "at", "repeat", "cron")
# These options adjust a cron schedule, and are refused with any other schedule.
CALENDAR_OPTIONS = tuple(
    name for name, spec in SPECS.items() if spec.modes == _CRON and name != "cron"
)
# These also say what `{{day-1b}}` means, with any schedule.
BUSINESS_DAY_OPTIONS = ("calendar", "days_off")
