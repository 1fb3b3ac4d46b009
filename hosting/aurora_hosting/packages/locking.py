"""Resolves requirements into a lock, whose pins are valid on every platform."""

import sys
import tempfile
import time
import zipfile
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from packaging.requirements import Requirement

from aurora_hosting.bundles.package_spec import OWN_DISTRIBUTION, Library, Packages
from aurora_hosting.errors import AuroraError
from aurora_hosting.packages.confinement import is_confined
from aurora_hosting.packages.credentials import has_credentials
from aurora_hosting.packages.hashes import lines_with_hashes, restrict_lock
from aurora_hosting.packages.pythons import THIS_PYTHON, fits_python, lock_floor, minor_of
from aurora_hosting.packages.uv import UvError, run_uv


def lock(packages: Packages, timeout: float) -> str:
    """Make the lock on a node. uv uses no cache, since the account may have no home folder."""
    try:
        return resolve(packages, "", timeout, {"UV_NO_CACHE": "1"}).lock or ""
    except UvError as error:
        raise AuroraError(f"Cannot lock the packages. {error}") from None


def resolve(
    packages: Packages,
    earlier_lock: str,
    timeout: float,
    settings: Mapping[str, str],
    wanted: str | None = None,
) -> Packages:
    """Return the packages with a lock.

    Keep earlier pins that still fit. `wanted` is the version that --python asks for. Raise
    UvError on failure.
    """
    if not packages.requirements and not any(
        "Requires-Dist" in library.metadata for library in packages.libraries
    ):
        return replace(packages, lock="")
    deadline = time.monotonic() + timeout

    def locked_from(python: str) -> str:
        return _compile(packages, earlier_lock, python, deadline - time.monotonic(), settings)

    oldest = lock_floor(packages)
    newer = wanted or THIS_PYTHON
    try:
        return replace(packages, lock=locked_from(oldest))
    except UvError as error:
        # Versions that were pinned on a newer Python often need that Python, so try it next.
        is_newer = minor_of(newer) != minor_of(oldest)
        if not (is_newer and fits_python(packages.requires_python, newer)):
            raise
        if packages.old_python or "Python" not in error.output:
            raise
    floor = minor_of(newer)
    narrowed = ",".join(filter(None, (packages.requires_python, f">={floor}")))
    return replace(packages, lock=locked_from(floor), requires_python=narrowed)


def compile_arguments(python: str, output: Path) -> list[str | Path]:
    return [
        *("pip", "compile", "--universal", "--no-header", "--no-annotate", "--no-sources"),
        *("--python", sys.executable, "--python-version", python, "--output-file", output),
        # uv runs a source package's code to learn what that requires.
        *(["--no-build"] if is_confined() else []),
    ]


def _compile(
    packages: Packages, earlier_lock: str, python: str, timeout: float, settings: Mapping[str, str]
) -> str:
    hashed = lines_with_hashes(packages.constraints)
    constraints = sorted(set(packages.constraints).difference(hashed))
    with tempfile.TemporaryDirectory(prefix="aurora-") as name:
        folder = Path(name)
        wanted = [
            *packages.requirements,
            *(_metadata_only_wheel(each, folder) for each in packages.libraries),
        ]
        output = _write(folder / "lock.txt", packages.preferred or [earlier_lock])
        arguments: Sequence[str | Path] = [
            *compile_arguments(python, output),
            _write(folder / "requirements.txt", wanted),
            "--generate-hashes",
            # These two are passed as URLs, because uv splits their paths at spaces.
            *("--constraints", _write(folder / "constraints.txt", constraints).as_uri()),
            *("--excludes", _write(folder / "excludes.txt", [OWN_DISTRIBUTION]).as_uri()),
            *(f"--no-emit-package={Requirement(x.requirement).name}" for x in packages.libraries),
        ]
        run_uv(arguments, packages.index_options, timeout, settings)
        lines = output.read_text(encoding="utf-8").splitlines()
    text = "".join(f"{line}\n" for line in lines if line and not line.startswith(("#", "-")))
    if has_credentials(text):
        raise UvError("A package is required by an address with a login. Move that to .netrc.")
    return restrict_lock(text, hashed)


def _metadata_only_wheel(library: Library, folder: Path) -> str:
    """Write a wheel that has only the library's metadata, and return a requirement for it.

    The machine that makes the lock may not have the real wheel.
    """
    stem = "-".join(library.wheel.name.split("-")[:2])
    path = folder / f"{stem}-py3-none-any.whl"
    with zipfile.ZipFile(path, "w") as wheel:
        wheel.writestr(f"{stem}.dist-info/METADATA", library.metadata)
    requirement = Requirement(library.requirement)
    requirement.url = path.as_uri()
    return str(requirement)


def _write(path: Path, lines: Iterable[str]) -> Path:
    path.write_text("\n".join(lines), encoding="utf-8")
    return path
