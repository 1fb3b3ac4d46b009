"""The first half of an apply, which reads the folder and builds its bundles.

It runs on the author's machine. The second half, in `storing`, runs where the database is.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from aurora_hosting.building.discovery import PassedOver, unlisted
from aurora_hosting.building.project_file import PROJECT_FILE, ProjectFile, project_file_in
from aurora_hosting.common.messages import nearest
from aurora_hosting.common.toml_file import TomlFile
from aurora_hosting.errors import InputError
from aurora_hosting.models import Applied
from aurora_hosting.operations.applying.leftovers import leftovers
from aurora_hosting.operations.applying.wanted import Wanted, wanted_workflows
from aurora_hosting.operations.catalog import Catalog
from aurora_hosting.operations.preparing import EnvFileNeededError, Prepared, Publication, prepare
from aurora_hosting.secrets.env_file import GivenEnvFile
from aurora_hosting.workflows.commits import Repositories

EVERY_WORKFLOW = "*"


@dataclass(frozen=True, kw_only=True)
class ApplyRequest:
    folder: Path
    environment: str | None
    prune: bool
    replace: Sequence[str]
    env_files: Mapping[str, GivenEnvFile]  # The keys are names, or EVERY_WORKFLOW.
    on_passed_over: Callable[[list[PassedOver]], None]


@dataclass(frozen=True)
class Application:
    """The built workflows of a folder, with all that the second half must know of that folder."""

    project: ProjectFile | None
    workflows: list[Prepared]
    refusals: dict[str, str]  # Why these workflows cannot be built. The second half adds to them.
    leftovers: list[Applied]  # These came from the folder, which no longer publishes them.


def prepare_folder(catalog: Catalog, request: ApplyRequest, scratch: Path) -> Application:
    """Build the folder's bundles in `scratch`."""
    folder, project = request.folder, _read_project(request)
    stored = {one.name.casefold(): one for one in catalog.origins()}
    wanted, passed_over = wanted_workflows(folder, project, stored)
    request.on_passed_over(passed_over)
    if not wanted:
        raise InputError(
            f"{folder} holds no workflow: no Python script, pipeline or bundle. "
            f"List other jobs in an {PROJECT_FILE}."
        )
    others = [workflow for key, workflow in stored.items() if key not in wanted]
    has_list = bool(project and project.lists_workflows)
    rest = list(leftovers(catalog, folder, others, has_list=has_list, prune=request.prune))
    built, refusals, repositories = [], {}, Repositories()
    for number, (key, (name, publication)) in enumerate(_with_flags(wanted, request).items()):
        (own := scratch / str(number)).mkdir()
        try:
            prepared = prepare(catalog, publication, own, repositories)
            built.append(prepared if key in stored else _with_link_warning(prepared))
        except EnvFileNeededError as error:
            refusals[name] = f'{error} For this workflow only, write "{name}=FILE".'
        except InputError as error:
            refusals[name] = str(error)
    if has_list and not refusals:
        request.on_passed_over(unlisted(folder, _used_files(built)))
    return Application(project, built, refusals, rest)


def _with_link_warning(new: Prepared) -> Prepared:
    path, project = Path(new.path), new.intent.project
    if not path.is_symlink() or (project and project.listed_in):
        return new
    warning = (
        f"It belongs to {path.resolve()}, which {path.name} links to. If you remove the link, "
        "--prune leaves the workflow; `aurora delete` removes it."
    )
    return replace(new, bundle=replace(new.bundle, warnings=(*new.bundle.warnings, warning)))


def _used_files(workflows: Iterable[Prepared]) -> set[Path]:
    used = set()
    for prepared in workflows:
        path = Path(prepared.path)
        root = path if path.is_dir() else path.parent
        used |= {path, *(root / name for name in prepared.bundle.manifest.files)}
    return used


def _read_project(request: ApplyRequest) -> ProjectFile | None:
    if not request.folder.is_dir():
        raise InputError(f"{request.folder} is not a folder.")
    if path := project_file_in(request.folder):
        return ProjectFile(TomlFile.read(path), request.environment)
    if request.environment is not None:
        raise InputError(f"{request.folder} has no {PROJECT_FILE}, so it has no environments.")
    return None


def _with_flags(wanted: Wanted, request: ApplyRequest) -> Wanted:
    """Give the publications what --replace and --env-file ask for."""
    names = {key: name for key, (name, _) in wanted.items()}

    def key_of(flag: str, name: str) -> str:
        if name.casefold() not in names:
            hint = nearest(name, names.values())
            raise InputError(f"{flag} {name}: the folder has no workflow of that name.{hint}")
        return name.casefold()

    replaced = {key_of("--replace", name) for name in request.replace}
    env_files = {
        name if name == EVERY_WORKFLOW else key_of("--env-file", name): file
        for name, file in request.env_files.items()
    }

    def changed(key: str, publication: Publication) -> Publication:
        env_file = env_files.get(key, env_files.get(EVERY_WORKFLOW))
        intent = replace(publication.intent, env_file=env_file, takes_over=key in replaced)
        if key in replaced:
            publication = replace(publication, name=names[key], may_replace=True)
        return replace(publication, intent=intent)

    return {key: (name, changed(key, publication)) for key, (name, publication) in wanted.items()}
