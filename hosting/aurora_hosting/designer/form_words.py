"""Rewords a mistake for the form, where a key has a label and nobody writes TOML."""

import re
from typing import Any

from aurora_hosting.designer.forms import Form
from aurora_hosting.designer.notations import Entries
from aurora_hosting.designer.toml.data import MISSING

# Each pair has a part of a message that is about TOML or flags, and what the form says instead.
_OTHER_WORDS = [
    (r", as in \w+ = \[(\d+)\]", r", such as \1"),
    (r'Give it connection = "SECRET"', "Choose the secret that has its connection string"),
    (r"so it needs for_each", "so it needs Items"),
    (r"the steps in needs ended, and this step needs none", "earlier steps ended. Connect one"),
    (r"Put arguments in args, or use command", "Put arguments in Arguments"),
    (r"a list in which each item is a whole number", "whole numbers"),
    (r" Give it with --name\.| Only the flag takes a file\.| In a shell, quote it: .*", ""),
]


def in_form_words(cause: str, form: Form, name: str, value: Any) -> str:
    """`value` is that of the field `name` in the file."""
    field, notation = form[name]
    if (value is MISSING and field.required) or (isinstance(value, str) and not value.strip()):
        return f"{field.label} is empty. Fill it in."
    if isinstance(value, str) and isinstance(notation, Entries):
        return f"{field.label} needs NAME=VALUE on each line, and each name only once."
    key = re.escape(name.rpartition(".")[2])
    cause = re.sub(rf"^(?:{key}|@workflow\({key}=\.\.\.\))(?= )", lambda _: field.label, cause)
    for pattern, words in _OTHER_WORDS:
        cause = re.sub(pattern, words, cause)
    return cause
