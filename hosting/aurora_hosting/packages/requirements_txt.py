"""Reads pip's requirements files."""

import re
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath

from aurora_hosting.errors import InputError
from aurora_hosting.packages.confinement import check_inside
from aurora_hosting.packages.declared import Declared, read_text
from aurora_hosting.packages.hashes import check_hash
from aurora_hosting.packages.indexes import OPTIONS

MAX_NESTING = 20

_COMMENT = re.compile(r"(^|\s)#.*")
_OPTION = re.compile(r"(--[a-z-]+|-[a-z])[\s=]*(.*)")
_HASH = re.compile(r"""--hash[\s=]+["']?(.*?)["']?""")
_NEXT_OPTION = re.compile(r"\s(?=--[a-z])")
_SHORT = {
    "-r": "--requirement",
    "-c": "--constraint",
    "-e": "--editable",
    "-i": "--index-url",
    "-f": "--find-links",
}
# These options change how pip installs packages, but not which packages it installs.
_IGNORED = {"--require-hashes", "--prefer-binary", "--only-binary", "--no-binary"}
_IGNORED |= {"--use-feature", "--no-cache-dir"}


def read_requirements(
    path: Path, declared: Declared, *, constraint: bool = False, above: tuple[Path, ...] = ()
) -> None:
    above = (*above, path.resolve())
    for number, part, hashes in _parts(read_text(path)):
        origin = f"{path}, line {number}"
        found = _OPTION.fullmatch(part)
        option = _SHORT.get(found[1], found[1]) if found else "--editable"
        value = found[2].strip("\"'") if found else part
        if option == "--editable":
            checked = {check_hash(one, origin) for one in hashes}
            declared.require(value, path.parent, origin, constraint=constraint, hashes=checked)
        elif option == "--hash":
            raise InputError(
                f"{origin}: this --hash follows no requirement. Put it on the requirement's "
                "line, or end the line before it with a backslash."
            )
        elif option in ("--requirement", "--constraint"):
            other = path.parent / value.replace("\\", "/")
            check_inside(other, value, origin)
            if not other.is_file():
                raise InputError(f"{origin}: there is no file {other}. Correct the path.")
            if other.resolve() in above or len(above) >= MAX_NESTING:
                raise InputError(
                    f"{origin}: {value} includes itself, or lies more than {MAX_NESTING} files "
                    "deep. Remove the line."
                )
            is_constraint = constraint or option == "--constraint"
            read_requirements(other, declared, constraint=is_constraint, above=above)
        elif option == "--pre":
            declared.use_index("--prerelease", "allow")
        elif option == "--find-links" and not ("://" in value or PureWindowsPath(value).root):
            raise InputError(
                f"{origin}: nodes do not have the folder {value}. Require its wheels by their "
                "paths, or name it in the variable UV_FIND_LINKS and publish with --embed."
            )
        elif option in OPTIONS and value:
            declared.use_index(option, value)
        elif option not in _IGNORED:
            raise InputError(f"{origin}: {part[:100]!r} is not supported. Remove it.")


def _parts(text: str) -> Iterator[tuple[int, str, list[str]]]:
    """Yield each requirement and each option, with its line number and its hashes."""
    pending = ""
    for number, line in enumerate([*text.splitlines(), ""], 1):
        line = _COMMENT.sub("", line).rstrip()
        if line.endswith("\\"):
            pending += line[:-1]
            continue
        parts = [part for each in _NEXT_OPTION.split(pending + line) if (part := each.strip())]
        has_requirement = parts and not parts[0].startswith("-")
        hashes = [
            found[1] for part in parts if has_requirement and (found := _HASH.fullmatch(part))
        ]
        yield from ((number, part, hashes) for part in parts if not (hashes and _HASH.match(part)))
        pending = ""
