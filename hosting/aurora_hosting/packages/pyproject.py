"""Reads the requirements in pyproject.toml, and in a script's `# /// script` block (PEP 723)."""

import re
import tokenize
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from aurora_hosting.errors import InputError
from aurora_hosting.packages import poetry
from aurora_hosting.packages.confinement import check_inside
from aurora_hosting.packages.credentials import refuse_credentials
from aurora_hosting.packages.declared import Declared, read_text
from aurora_hosting.packages.requirements_txt import read_requirements
from aurora_workflows._protocol.script_text import decode

Table = dict[str, Any]

_OPENING = re.compile(r"#\s*///\s*script", re.IGNORECASE)
_CLOSING = re.compile(r"#\s*///")
_LOCK_FILES = ("uv.lock", "poetry.lock")


def read_pyproject(path: Path, declared: Declared, *, only_static: bool = False) -> None:
    with _reading(path):
        data = tomllib.loads(read_text(path))
        project, tools = data.get("project", {}), data.get("tool", {})
        _read_table(project, tools, path, declared)
        poetry.read_poetry(tools.get("poetry", {}), path, declared)
        if only_static:
            return
        if "dependencies" in project.get("dynamic", []) and "poetry" not in tools:
            for file in _dynamic_files(tools, path):
                check_inside(path.parent / file, file, str(path))
                read_requirements(path.parent / file, declared)
    for lock_file in (path.with_name(name) for name in _LOCK_FILES):
        if lock_file.is_file():
            with _reading(lock_file):
                for each in tomllib.loads(read_text(lock_file)).get("package", []):
                    if "version" in each:
                        declared.preferred.add(f"{each['name']}=={each['version']}")


def read_script(path: Path, declared: Declared) -> None:
    if block := script_block(path):
        with _reading(path):
            data = tomllib.loads(block)
            _read_table(data, data.get("tool", {}), path, declared)


def script_block(path: Path, *, is_python: bool = True) -> str | None:
    """Return the TOML of the script's block, or raise InputError if it holds a password.

    The text starts with empty lines, so that its line numbers match those of the script.
    """
    source = path.read_bytes()
    comments = _comment_lines(source) if is_python else _lines_with_hash(source)
    openings = [number for number, text in comments.items() if _OPENING.fullmatch(text)]
    if not openings:
        return None
    if len(openings) > 1:
        raise InputError(f"{path}, line {openings[1]}: a second `# /// script` block. Keep one.")
    end = next((n for n in comments if n > openings[0] and _CLOSING.fullmatch(comments[n])), 0)
    if not end:
        raise InputError(f"{path}, line {openings[0]}: end this block with a line `# ///`.")
    block = "\n".join(comments.get(n, "")[1:] if n > openings[0] else "" for n in range(1, end))
    refuse_credentials(path, block)
    return block


def _lines_with_hash(source: bytes) -> dict[int, str]:
    lines = enumerate(map(str.strip, decode(source).split("\n")), 1)
    return {number: line for number, line in lines if line.startswith("#")}


def _comment_lines(source: bytes) -> dict[int, str]:
    """Return the comment lines by line number. Text inside a string does not count."""
    if b"///" not in source:
        return {}
    found: dict[int, str] = {}
    lines = iter(line + b"\n" for line in source.splitlines())
    with suppress(tokenize.TokenError, SyntaxError):  # The rest may need a newer Python.
        for token in tokenize.tokenize(lambda: next(lines, b"")):
            if token.type == tokenize.COMMENT and token.line.lstrip().startswith("#"):
                found[token.start[0]] = token.string.strip()
    return found


def _read_table(project: Table, tools: Table, path: Path, declared: Declared) -> None:
    uv = tools.get("uv", {})
    if python := project.get("requires-python") or project.get("requires_python"):
        declared.require_python(python, str(path))
    sources = {canonicalize_name(name): each for name, each in uv.get("sources", {}).items()}
    for text in _strings(project, "dependencies"):
        name = canonicalize_name(re.split(r"[^\w.-]", text.strip())[0])
        for located in _from_sources(text, sources[name], path) if name in sources else [text]:
            declared.require(located, path.parent, str(path))
    for text in _strings(uv, "constraint-dependencies"):
        declared.require(text, path.parent, str(path), constraint=True)
    for index in uv.get("index", []):
        named = f"{index['name']}={index['url']}" if "name" in index else index["url"]
        declared.use_index("--index-url" if index.get("default") else "--extra-index-url", named)
    if "index-url" in uv:
        declared.use_index("--index-url", uv["index-url"])
    for url in _strings(uv, "extra-index-url"):
        declared.use_index("--extra-index-url", url)


def _from_sources(text: str, sources: Table | list[Table], path: Path) -> Iterator[str]:
    requirement = Requirement(text)
    for source in sources if isinstance(sources, list) else [sources]:
        if source.get("workspace"):
            raise InputError(
                f"{path}: {requirement.name} is a workspace member. Give its source as "
                '{ path = "..." }, or name the requirements with --requirements FILE.'
            )
        markers = [str(requirement.marker or ""), source.get("marker", "")]
        extras, version = sorted(requirement.extras), str(requirement.specifier)
        yield poetry.requirement_text(requirement.name, extras, version, source, markers)


def _dynamic_files(tools: Table, path: Path) -> list[str]:
    files = tools.get("setuptools", {}).get("dynamic", {}).get("dependencies", {}).get("file")
    hooks = tools.get("hatch", {}).get("metadata", {}).get("hooks", {})
    files = files or hooks.get("requirements_txt", {}).get("files")
    if files or path.with_name("requirements.txt").is_file():
        return [files] if isinstance(files, str) else files or ["requirements.txt"]
    raise InputError(
        f"{path}: its dependencies are dynamic, and publishing runs no code to find them. "
        "List them there, or name a file with --requirements."
    )


def _strings(table: Table, key: str) -> list[str]:
    values = table.get(key, [])
    if not isinstance(values, list) or not all(isinstance(value, str) for value in values):
        raise TypeError(f'{key} must be a list such as ["pandas"]')
    return values


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (ValueError, TypeError, AttributeError, KeyError, RecursionError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else str(error).split("\n")[0]
        raise InputError(f"Cannot read the requirements in {path}: {cause}.") from None
