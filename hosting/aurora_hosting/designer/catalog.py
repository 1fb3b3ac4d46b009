"""All that the browser needs before the first edit."""

from dataclasses import dataclass

from aurora_hosting.designer.fields import Field
from aurora_hosting.designer.forms import forms
from aurora_hosting.designer.palette import RECIPES, PaletteItem
from aurora_hosting.designer.starters import Starter, starters


@dataclass(frozen=True)
class Choices:
    """The names that the pickers offer."""

    secret: list[str]
    pool: list[str]
    tags: list[str]
    workflow: list[str]


@dataclass(frozen=True)
class PlaceholderHint:
    text: str
    hint: str


@dataclass(frozen=True)
class DesignerCatalog:
    palette: list[PaletteItem]
    forms: dict[str, list[Field]]
    starters: list[Starter]
    choices: Choices
    placeholders: list[PlaceholderHint]


_PLACEHOLDERS = [
    PlaceholderHint("{{day}}", "The run's day, as 2027-01-31"),
    PlaceholderHint("{{day-1}}", "The day before"),
    PlaceholderHint("{{day-1b}}", "The business day before"),
    PlaceholderHint("{{day-1:%Y%m%d}}", "The day before, as 20270130"),
]


def catalog_with(choices: Choices) -> DesignerCatalog:
    fields = {key: [slot.field for slot in form.values()] for key, form in forms().items()}
    palette = [recipe.item for recipe in RECIPES.values()]
    return DesignerCatalog(palette, fields, starters(), choices, _PLACEHOLDERS)
