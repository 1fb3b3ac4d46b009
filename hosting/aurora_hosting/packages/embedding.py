"""Gathers a wheel for each locked package on each platform."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor

from packaging.requirements import Requirement
from packaging.version import Version

from aurora_hosting.bundles.package_spec import Packages, Wheel
from aurora_hosting.errors import AuroraError, InputError
from aurora_hosting.packages.confinement import check_may_build
from aurora_hosting.packages.downloads import download, find_files
from aurora_hosting.packages.pins import Pin, pins_of
from aurora_hosting.packages.platforms import Platform
from aurora_hosting.packages.uv import UvError
from aurora_hosting.packages.wheelhouse import Wheelhouse

_DOWNLOADS_AT_ONCE = 4


def embed(
    packages: Packages,
    platforms: Sequence[Platform],
    earlier: Sequence[Wheel],
    wheelhouse: Wheelhouse,
) -> set[Wheel]:
    """Return the wheels to embed. Download only those that are not among the `earlier` wheels."""
    available = {wheel.name: wheel for wheel in earlier}
    pins = pins_of(packages.lock or "")
    wheels: set[Wheel] = set()
    missing: list[tuple[Pin, Platform]] = []
    for platform in platforms:
        markers, tags = platform.markers(), platform.tags()
        for library in packages.libraries:
            pin = Pin(Requirement(library.requirement), "")
            if pin.applies(markers) and not pin.best_wheel([library.wheel.name], tags):
                raise _no_wheel(pin, platform)
        for pin in (pin for pin in pins if pin.applies(markers)):
            if name := pin.best_wheel(available, tags):
                wheels.add(available[name])
            else:
                missing.append((pin, platform))
    return wheels | _fetch(packages, missing, wheelhouse) if missing else wheels


def _fetch(
    packages: Packages, missing: Sequence[tuple[Pin, Platform]], wheelhouse: Wheelhouse
) -> set[Wheel]:
    folder = wheelhouse.scratch()
    try:
        files = find_files(packages, [pin for pin, _ in missing], folder)
    except UvError as error:
        raise AuroraError(f"Cannot find the wheels to embed. {error}") from None
    chosen = [_choose(pin, platform, files.get(pin.name, {})) for pin, platform in missing]
    pins = {name: pin for name, (pin, _) in zip(chosen, missing, strict=True)}
    for name in (name for name in pins if not name.endswith(".whl")):
        check_may_build(name)

    def fetch(name: str) -> Wheel:
        path, pin = folder / name, pins[name]
        download(files[pin.name][name], path, pin, packages.index_options)
        is_wheel = name.endswith(".whl")
        return wheelhouse.add(
            path if is_wheel else wheelhouse.build(path, name, packages.index_options)
        )

    with ThreadPoolExecutor(_DOWNLOADS_AT_ONCE) as pool:
        wheels = dict(zip(pins, pool.map(fetch, pins), strict=True))
    for name, (pin, platform) in zip(chosen, missing, strict=True):
        if not pin.best_wheel([wheels[name].name], platform.tags()):
            raise _no_wheel(pin, platform)  # The build made a wheel for this machine only.
    return set(wheels.values())


def _choose(pin: Pin, platform: Platform, files: Mapping[str, str]) -> str:
    """Return the name of the best wheel, or of the source archive if the version has no wheels."""
    wheels = [name for name in files if name.endswith(".whl")]
    if best := pin.best_wheel(wheels, platform.tags()):
        return best
    if not any(Version(name.split("-")[1]) in pin.requirement.specifier for name in wheels):
        versions = [each.version for each in pin.requirement.specifier]
        for name in sorted(files.keys() - wheels):
            if len(files) == 1 or any(f"-{version}." in name for version in versions):
                return name
    raise _no_wheel(pin, platform)


def _no_wheel(pin: Pin, platform: Platform) -> InputError:
    return InputError(
        f"{pin.name}{pin.requirement.specifier} has no wheel for {platform}. Embed for other "
        "platforms, give the requirement a marker such as `; sys_platform == 'win32'`, or "
        "require a wheel of your own by its path."
    )
