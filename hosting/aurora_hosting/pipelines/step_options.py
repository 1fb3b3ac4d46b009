"""Says which options belong to a whole pipeline, and which ones each step gets."""

from aurora_hosting.bundles.jobs import SQL
from aurora_hosting.common.field_errors import FieldError
from aurora_hosting.options import Mode, Options
from aurora_hosting.options.declarations import (
    BUSINESS_DAY_OPTIONS,
    DESCRIBING_OPTIONS,
    MODE_OPTIONS,
    SPECS,
)
from aurora_hosting.options.layers import merge_layers, options_of
from aurora_hosting.pipelines.definition import Pipeline, Step

_SCHEDULE = {
    *Mode,
    *MODE_OPTIONS,
    "timezone",
    *(name for name, spec in SPECS.items() if spec.modes),
}
# A step cannot set these.
WHOLE_PIPELINE = DESCRIBING_OPTIONS | frozenset(
    {*_SCHEDULE, "concurrency", "deadline", "title", "keep", "keep_limit", "team", "reach"}
)
_OWN = ("args", "retries", "retry_delay", "timeout", "warn_after", "is_pipeline", "is_resting")
# A pipeline has no process, so its other options are defaults for its steps. A step also gets the
# time zone and the calendar, which give `{{day-1b}}` its meaning.
_NOT_INHERITED = frozenset({*_SCHEDULE, "concurrency", "deadline", "title", *_OWN}) - {
    "timezone",
    *BUSINESS_DAY_OPTIONS,
}


def step_options(step: Step, pipeline: Options) -> Options:
    """Return the options of the step's runs, given those of the pipeline's run."""
    inherited = {name: getattr(pipeline, name) for name in pipeline.used - _NOT_INHERITED}
    interpreters = list(step.job.interpreters) if step.job else []
    layer = merge_layers(inherited, {**step.options, "interpreters": interpreters})
    return options_of(layer, pipeline.timezone)


def check_options(pipeline: Pipeline, options: Options) -> None:
    """Raise FieldError if the steps cannot run with these options, which flags may have changed."""
    if options.args:
        cause = "A pipeline takes no arguments. Give its steps args, or use parameters."
        raise FieldError(cause, {"args": cause})
    for step in pipeline.steps.values():
        if step.job and step.job.kind == SQL and not step_options(step, options).connection:
            cause = f'The step {step.name} needs a database. Give it connection = "SECRET".'
            raise FieldError(cause, {"connection": cause})
