"""Finds the file in which a workflow declares its packages."""

from collections.abc import Iterator
from pathlib import Path

from aurora_hosting.errors import InputError
from aurora_hosting.packages.confinement import may_read
from aurora_hosting.packages.declared import Declared
from aurora_hosting.packages.pyproject import read_pyproject, read_script
from aurora_hosting.packages.requirements_txt import read_requirements

_READ = ("pyproject.toml", "requirements.txt")
_UNREAD = ("pipfile", "environment.yml", "environment.yaml", "pixi.toml")
# These often stand beside a file that is read, so they cause a warning only if there is none.
_OFTEN_BESIDE = ("setup.py", "setup.cfg", "requirements.in")


def declared_by_sources(entry: Path, folder: Path | None) -> Declared:
    """Return the requirements from the first file that lists any packages.

    The order is the folder's pyproject.toml, its requirements.txt, and then the entry file.
    """
    listed = _listing(folder) if folder else {}
    files = [listed[name] for name in _READ if name in listed]
    python = None
    for file in (*files, entry):
        declared = declared_in(file, entry)
        python = declared.python = declared.python or python
        if declared.has_packages:
            break
    return declared


def file_with_packages(entry: Path, folder: Path) -> Path:
    """Return the file that lists the folder's packages, or else the one that should."""
    listed = _listing(folder)
    files = (*(listed[name] for name in _READ if name in listed), entry)
    usual = listed.get(_READ[-1], folder / _READ[-1])
    return next((file for file in files if _lists_packages(file, entry)), usual)


def unread_declarations(entry: Path, folder: Path) -> Iterator[str]:
    """Yield a warning for each file in the folder that lists packages but is not used."""
    listed = _listing(folder)
    ours = [*(listed[name] for name in _READ if name in listed), entry]
    lists = [file.name for file in ours if _lists_packages(file, entry)]
    used = next(iter(lists), None)
    for name in lists[1:]:
        yield f"The packages come from {used}. Those in {name} are passed over."
    for name in _UNREAD + (() if used else _OFTEN_BESIDE):
        if name in listed:
            yield (
                f"{listed[name].name} is passed over. A package that it lists is installed only "
                f"if {used or 'requirements.txt'} lists it too."
            )


def _listing(folder: Path) -> dict[str, Path]:
    return {path.name.lower(): path for path in folder.iterdir()}


def _lists_packages(file: Path, entry: Path) -> bool:
    try:
        return declared_in(file, entry).has_packages
    except InputError:  # The file in use was read without an error, so this is an unused file.
        return True


def declared_in(file: Path, entry: Path) -> Declared:
    if file == entry and file.is_dir():  # The job is not a Python file.
        return Declared()
    if not file.is_file():
        raise InputError(f"There is no file {file}. Name a requirements.txt or a pyproject.toml.")
    declared = Declared()
    if file == entry:
        read_script(file, declared)
    elif file.suffix.lower() == ".toml":
        read_pyproject(file, declared)
    else:
        read_requirements(file, declared)
    # `-e .` means the workflow itself. Its sources are bundled, and building it could run its code.
    for own in {each.path for each in declared.paths if entry.is_relative_to(each.path)}:
        if may_read(own) and (project := own / "pyproject.toml").is_file():
            read_pyproject(project, declared)
    declared.paths = [each for each in declared.paths if not entry.is_relative_to(each.path)]
    return declared
