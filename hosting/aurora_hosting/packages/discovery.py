"""Finds the file in which a workflow declares its packages."""

from pathlib import Path

from aurora_hosting.errors import InputError
from aurora_hosting.packages.declared import Declared
from aurora_hosting.packages.pyproject import read_pyproject, read_script
from aurora_hosting.packages.requirements_txt import read_requirements


def declared_by_sources(entry: Path, folder: Path | None) -> Declared:
    """The first of the folder's files and the entry file that lists packages."""
    listed = {path.name.lower(): path for path in folder.iterdir()} if folder else {}
    files = [listed[name] for name in ("pyproject.toml", "requirements.txt") if name in listed]
    python = None
    for file in (*files, entry):
        declared = declared_in(file, entry)
        python = declared.python = declared.python or python
        if declared.has_packages:
            break
    return declared


def declared_in(file: Path, entry: Path) -> Declared:
    if not file.is_file():
        raise InputError(f"There is no file {file}. Name a requirements.txt or a pyproject.toml.")
    declared = Declared()
    if file == entry:
        read_script(file, declared)
    elif file.suffix.lower() == ".toml":
        read_pyproject(file, declared)
    else:
        read_requirements(file, declared)
    # `-e .` is the workflow itself. It travels as sources, and building it could run its code.
    for own in {each.path for each in declared.paths if entry.is_relative_to(each.path)}:
        if (project := own / "pyproject.toml").is_file():
            read_pyproject(project, declared)
    declared.paths = [each for each in declared.paths if not entry.is_relative_to(each.path)]
    return declared
