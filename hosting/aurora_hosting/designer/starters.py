"""What a new pipeline or script can begin with."""

from dataclasses import dataclass
from functools import cache

from aurora_hosting.building.entries import PIPELINE_ENTRY
from aurora_hosting.common.examples import EXAMPLES
from aurora_hosting.designer.palette import RECIPES


@dataclass(frozen=True)
class Starter:
    id: str
    label: str
    hint: str
    is_pipeline: bool
    entry: str
    files: dict[str, str]


@cache
def starters() -> list[Starter]:
    hello = (EXAMPLES / "starter" / "hello.py").read_text(encoding="utf-8")
    return [
        Starter(
            "empty_pipeline",
            "Empty pipeline",
            "Add each step yourself.",
            True,
            PIPELINE_ENTRY,
            {PIPELINE_ENTRY: ""},
        ),
        _pipeline("starter_pipeline", "Extract and report", "A step for each region, then a sum."),
        _pipeline("starter_approval", "With an approval", "Someone agrees before the last step."),
        _script("empty_script", "Empty script", "One Python file.", "main.py", ""),
        _script("function", "@workflow function", "Parameters and retries.", "hello.py", hello),
        *(_from_palette(id) for id in ("shell", "powershell")),
    ]


def _pipeline(folder: str, label: str, hint: str) -> Starter:
    paths = sorted(path for path in (EXAMPLES / folder).iterdir() if path.is_file())
    files = {path.name: path.read_text(encoding="utf-8") for path in paths}
    return Starter(folder, label, hint, True, PIPELINE_ENTRY, files)


def _script(id: str, label: str, hint: str, file: str, text: str) -> Starter:
    return Starter(id, label, hint, False, file, {file: text})


def _from_palette(id: str) -> Starter:
    item, _, _, suffix, content, _ = RECIPES[id]
    file = f"main{suffix}"
    return _script(id, item.label, item.hint, file, content.replace("NAME", file))
