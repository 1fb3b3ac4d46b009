"""Reads the body of a publish or an apply: one line of JSON, and then the bundles.

The sender has built the bundles, so each is verified, and every option is checked again. The paths
in the line are those of the sender's machine. They are only compared, shown and stored.
"""

import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Annotated, TypeVar

from fastapi.exceptions import RequestValidationError
from pydantic import Field, ValidationError

from aurora_hosting.building.built_bundles import open_built
from aurora_hosting.building.project_file import ProjectFile
from aurora_hosting.bundles.archive import MAX_MANIFEST_BYTES, SUFFIX, Bundle
from aurora_hosting.common.field_errors import StaleError
from aurora_hosting.common.toml_file import MAX_BYTES, TomlFile
from aurora_hosting.errors import InputError
from aurora_hosting.models import Applied
from aurora_hosting.operations.applying.preparing import Application
from aurora_hosting.operations.catalog import Catalog
from aurora_hosting.operations.preparing import Intent, Prepared
from aurora_hosting.options.layers import check_layer
from aurora_hosting.secrets.env_file import GivenEnvFile
from aurora_hosting.store.workflows.bundles import CHUNK_BYTES
from aurora_hosting.web.access import Body
from aurora_hosting.web.commit_body import SentCommit
from aurora_hosting.web.option_bodies import WithOptions
from aurora_hosting.workflows.changes import check_name
from aurora_hosting.workflows.ownership import CodeLocation

Line = TypeVar("Line", bound=Body)
Place = Annotated[str, Field(min_length=1, max_length=4000, pattern=r"^[^\x00]*$")]


class SentWorkflow(WithOptions):
    name: str
    sha256: str
    size: Annotated[int, Field(ge=0)]  # 0 sends no bundle, as the current version has the same.
    source: Place
    by_folder: Place | None = None
    moved_from: Place | None = None
    listed_in: Place | None = None
    path: Place | None = None
    replaces: bool = False
    takes_over: bool = False
    paused: bool = False
    reset: bool = False
    timezone: str | None = None
    env_file: GivenEnvFile | None = None
    commit: SentCommit | None = None


class PublishLine(Body):
    workflow: SentWorkflow
    restart: bool = False
    confirmed: bool | list[str] = False


class SentProjectFile(Body):
    path: Place
    text: Annotated[str, Field(max_length=MAX_BYTES)]


class ApplyLine(Body):
    workflows: list[SentWorkflow]
    project_file: SentProjectFile | None = None
    environment: str | None = None
    refusals: dict[str, str] = {}  # noqa: RUF012
    leftovers: list[Applied] = []  # noqa: RUF012
    dry_run: bool = False
    force: bool = False
    confirmed: bool | list[str] = False


@dataclass(frozen=True)
class Parcel:
    body: IO[bytes]
    folder: Path  # The bundles are written here.
    catalog: Catalog

    def line(self, kind: type[Line]) -> Line:
        try:
            return kind.model_validate_json(self.body.readline(MAX_MANIFEST_BYTES))
        except ValidationError as error:
            fault = error.errors()[0]
            where = {"type": "wrong", "loc": ("first line", *fault["loc"]), "msg": fault["msg"]}
            raise RequestValidationError([where]) from None

    def application(self, line: ApplyLine) -> Application:
        if len({sent.name.strip().casefold() for sent in line.workflows}) < len(line.workflows):
            raise InputError("Two of the workflows have the same name.")
        file = line.project_file
        project = ProjectFile(TomlFile(file.path, file.text), line.environment) if file else None
        workflows = [self.prepared(sent, project) for sent in line.workflows]
        return Application(project, workflows, line.refusals, line.leftovers)

    def prepared(self, sent: SentWorkflow, project: ProjectFile | None = None) -> Prepared:
        """Read the next bundle of the body."""
        name = check_name(sent.name)
        intent = Intent(
            check_layer(sent.keywords()),
            sent.paused,
            sent.reset,
            takes_over=sent.takes_over,
            project=project.layers(name, sent.listed_in) if project else None,
            env_file=sent.env_file,
        )
        return Prepared(
            name,
            self._bundle(name, sent),
            intent,
            sent.path or sent.source,
            CodeLocation(sent.source, sent.by_folder, moved_from=sent.moved_from),
            sent.replaces,
            check_layer({"timezone": sent.timezone}).get("timezone"),
            commit=sent.commit.checked() if sent.commit else None,
        )

    def _bundle(self, name: str, sent: SentWorkflow) -> Bundle:
        path = Path(tempfile.mkdtemp(dir=self.folder), f"bundle{SUFFIX}")
        if left := sent.size:
            with path.open("wb") as file:
                while piece := self.body.read(min(left, CHUNK_BYTES)):
                    left -= file.write(piece)
        elif (old := self.catalog.baseline(name)) and old.sha256 == sent.sha256:
            self.catalog.download(name, old.version, path)
        else:
            raise StaleError(f"Nothing was changed: someone has just changed {name}. Try again.")
        if (bundle := open_built(path)).sha256 != sent.sha256:
            raise InputError(f"The bundle of {name} does not match its hash. Send it again.")
        return bundle
