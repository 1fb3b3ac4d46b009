"""Checks a step's `action`, and the keywords in its `with`."""

import inspect
import json
from collections.abc import Iterator, Mapping
from dataclasses import is_dataclass, replace
from types import GenericAlias
from typing import Any, NamedTuple, get_args

from aurora_hosting.building.pipeline.keyword_types import unmet_type
from aurora_hosting.building.pipeline.placeholder_checks import texts_in
from aurora_hosting.bundles.job_sources import sql_job
from aurora_hosting.bundles.jobs import ACTION, KINDS, Job
from aurora_hosting.common.messages import nearest
from aurora_hosting.common.toml_file import TomlFile
from aurora_hosting.common.toml_lines import Key
from aurora_hosting.errors import InputError
from aurora_hosting.options.placeholders import placeholders_in
from aurora_hosting.pipelines.definition import Step
from aurora_workflows import actions

ACTIONS = {name: getattr(actions, name) for name in actions.__all__ if name.islower()}
# As steps, these actions run as a SQL file does. Each has its text in this keyword.
SQL_KEYWORDS = {"sql": "statement", "tsql": "script"}
_INTERPRETERS = {"shell": ("bash",), "powershell": ("pwsh", "powershell"), "command_line": ("cmd",)}
# These keywords are read as code, so they may not hold a value from outside.
CODE_KEYWORDS = {
    "shell": ["script"],
    "powershell": ["script"],
    "command_line": ["program", "arguments"],
}


class Keyword(NamedTuple):
    name: str
    hint: Any  # This is its type.
    is_required: bool
    default: Any = None
    takes_list: bool = False


def action_job(name: str) -> Job:
    if name not in ACTIONS:
        hint = nearest(name, ACTIONS) or f" There are: {', '.join(ACTIONS)}."
        raise InputError(f"There is no action {name!r}.{hint}")
    interpreters = _INTERPRETERS.get(name, KINDS[ACTION].interpreters)
    return Job(ACTION, function=name, interpreters=interpreters)


def with_statement(
    file: TomlFile, key: Key, step: Step, action: str, given: Mapping[str, Any]
) -> Step:
    """Return the step of a SQL action. `key` is that of its `with`."""
    keyword = SQL_KEYWORDS[action]
    text = file.known(key, given, (keyword, "parameters")).get(keyword)
    if not (isinstance(text, str) and text.strip()):
        file.refuse((*key, keyword), f"{action} needs {keyword} in `with`, as text in quotes.")
        text = ""
    parameters = file.table((*key, "parameters"), given.get("parameters", {}))
    return replace(step, job=sql_job("", text), statement=text, parameters=parameters)


def check_keywords(file: TomlFile, key: Key, action: str, given: Mapping[str, Any]) -> None:
    """Record the mistakes in `with`, whose key is `key`."""
    _check_call(file, key, action, ACTIONS[action], given)
    if action == "send_mail" and "server" in given:
        server = file.table((*key, "server"), given["server"])
        _check_call(file, (*key, "server"), "server", actions.MailServer, server)
    for keyword in CODE_KEYWORDS.get(action, ()):
        for place, text in texts_in((*key, keyword), given.get(keyword)):
            with file.checking(place):
                if any(one.root != "day" for one in placeholders_in(text, in_pipeline=True)):
                    raise InputError(
                        f"{keyword} would run a placeholder's value as code. Pass the value in "
                        "a variable with `env`, or as one of a script's arguments."
                    )


def secret_paths(value: object, path: Key = ()) -> Iterator[str]:
    """Yield the place of each `{secret = "NAME"}` in the keywords, as JSON."""
    if isinstance(value, dict) and list(value) == ["secret"] and path:
        if not isinstance(name := value["secret"], str) or "{{" in name:
            raise InputError('Write the name of a secret in full, as in { secret = "smtp" }.')
        yield json.dumps(path)
    elif isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from secret_paths(item, (*path, key))


def keywords_of(function: Any) -> Iterator[Keyword]:
    """Yield what a step may give to the function, in the order of its signature."""
    for one in inspect.signature(function).parameters.values():
        if one.kind is one.VAR_KEYWORD:
            named = get_args(one.annotation)[0].__annotations__
            yield from (Keyword(name, hint, is_required=False) for name, hint in named.items())
        elif one.kind is one.VAR_POSITIONAL:
            hint, is_required = GenericAlias(list, one.annotation), function is actions.pipe
            yield Keyword(one.name, hint, is_required, takes_list=True)
        else:
            is_required = one.default is one.empty
            default = None if is_required else one.default
            yield Keyword(one.name, one.annotation, is_required, default, one.name == "command")


def _check_call(
    file: TomlFile, key: Key, name: str, function: Any, given: Mapping[str, Any]
) -> None:
    keywords = list(keywords_of(function))
    for one in keywords:
        if one.name not in given or is_dataclass(one.hint):
            continue
        if one.takes_list and not isinstance(given[one.name], list):
            file.refuse((*key, one.name), f"{one.name} must be a list.")
        elif wanted := unmet_type(one.hint, given[one.name]):
            file.refuse((*key, one.name), f"{one.name} must be {wanted}.")
    is_spelled_right = file.known(key, given, [one.name for one in keywords]) == given
    missing = [one.name for one in keywords if one.is_required and one.name not in given]
    if is_spelled_right and missing:
        named = " and ".join(filter(None, [", ".join(missing[:-1]), missing[-1]]))
        for keyword in missing:  # The designer marks each field, and `publish` says it once.
            file.refuse((*key, keyword), f"{name} needs {named} in `with`.")
