"""The options that a project file gives to one workflow.

They are stored with the workflow and not with its code. So they stay in force through a publish,
an edit in the panel and a rollback, until `aurora apply` changes them.
"""

import json
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from aurora_hosting.options.declarations import CALENDAR_OPTIONS
from aurora_hosting.options.layers import Layer, merge_layers, without_descriptions
from aurora_hosting.options.spec import Mode

_WITHOUT_CALENDAR = (Mode.REPEAT, Mode.AT, Mode.ALWAYS)


@dataclass(frozen=True)
class ProjectLayers:
    defaults: Layer = field(default_factory=dict)  # The code's options override these.
    own: Layer = field(default_factory=dict)  # These override the code's options.
    triggers: list[dict[str, Any]] | None = None  # A list replaces the code's triggers.
    is_resting: bool = False
    listed_in: str | None = None  # the source of the folder whose file lists the workflow

    def around(self, code: Layer) -> Layer:
        """Return the code's options, merged with those of the project file."""
        upper = merge_layers(code, self.own)
        defaults = self.defaults
        if upper.get("mode") in _WITHOUT_CALENDAR:  # A default calendar is for the cron schedules.
            defaults = {key: defaults[key] for key in defaults if key not in CALENDAR_OPTIONS}
        return merge_layers(defaults, upper)

    def without_descriptions(self) -> "ProjectLayers":
        defaults, own = map(without_descriptions, (self.defaults, self.own))
        return replace(self, defaults=defaults, own=own)

    def to_json(self) -> str | None:
        return None if self == NO_PROJECT else json.dumps(asdict(self))


NO_PROJECT = ProjectLayers()


def load_project_layers(text: str | None) -> ProjectLayers:
    return ProjectLayers(**json.loads(text)) if text else NO_PROJECT
