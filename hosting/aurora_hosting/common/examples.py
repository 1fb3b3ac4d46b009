"""Finds the folder with the example workflows."""

from pathlib import Path

_PACKAGE = Path(__file__).parents[1]
_IN_WHEEL = _PACKAGE / "cli" / "demo" / "example_files"

# An editable install runs from the checkout, which has the examples in its top folder.
EXAMPLES = _IN_WHEEL if _IN_WHEEL.is_dir() else _PACKAGE.parents[1] / "examples"
