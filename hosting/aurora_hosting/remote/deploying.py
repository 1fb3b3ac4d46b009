"""Sends built bundles to the panel, which does the second half of a publish or an apply."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from aurora_hosting.bundles.archive import LARGEST_UPLOAD
from aurora_hosting.errors import InputError
from aurora_hosting.models import Applied, Published
from aurora_hosting.operations.applying.preparing import Application
from aurora_hosting.operations.env_files import Confirm
from aurora_hosting.operations.preparing import Prepared
from aurora_hosting.remote.api import PIECE_BYTES, Api, to_json
from aurora_hosting.remote.values import confirmed, options_body
from aurora_hosting.store.workflows.bundles import Progress

T = TypeVar("T")


@dataclass(frozen=True)
class _Parcel:
    """A request's body: one line of JSON, and then the bundles that the cluster lacks."""

    line: bytes
    workflows: Sequence[Prepared]
    on_progress: Progress | None

    def __len__(self) -> int:
        return len(self.line) + sum(map(_size_to_send, self.workflows))

    def __iter__(self) -> Iterator[bytes]:
        yield self.line
        done, total = len(self.line), len(self)
        for prepared in filter(_size_to_send, self.workflows):
            with prepared.bundle.path.open("rb") as file:
                while piece := file.read(PIECE_BYTES):
                    yield piece
                    done += len(piece)
                    if self.on_progress:
                        self.on_progress(done, total)


def publish(
    api: Api, prepared: Prepared, confirm: Confirm, on_progress: Progress | None, *, restart: bool
) -> Published:
    body = {"workflow": _described(prepared), "restart": restart}
    published = _send(api, Published, "publish", body, [prepared], confirm, on_progress)
    warnings = [*prepared.bundle.warnings, *published.warnings]
    return replace(published, left_out=list(prepared.bundle.left_out), warnings=warnings)


def apply(
    api: Api, application: Application, confirm: Confirm, *, dry_run: bool, force: bool
) -> list[Applied]:
    project, workflows = application.project, application.workflows
    body = {
        "project_file": project and {"path": project.toml.label, "text": project.toml.text},
        "environment": project and project.environment,
        "workflows": [_described(prepared) for prepared in workflows],
        "refusals": application.refusals,
        "leftovers": [vars(one) for one in application.leftovers],
        "dry_run": dry_run,
        "force": force,
    }
    applied = _send(api, list[Applied], "apply", body, workflows, confirm)
    for prepared, one in zip(workflows, applied, strict=False):  # The workflows come first.
        one.warnings[:0] = prepared.bundle.warnings
    return applied


def _send(
    api: Api,
    kind: type[T],
    path: str,
    body: dict[str, Any],
    workflows: Sequence[Prepared],
    confirm: Confirm,
    on_progress: Progress | None = None,
) -> T:
    def send(agreed: bool | list[str]) -> T:
        parcel = _Parcel(to_json({**body, "confirmed": agreed}) + b"\n", workflows, on_progress)
        if len(parcel) > LARGEST_UPLOAD:
            raise InputError(
                f"The changed bundles have {len(parcel) >> 20:,} MB together, and the API takes "
                f"{LARGEST_UPLOAD >> 20:,} MB. Publish the largest ones first, each by itself."
            )
        return api.request("POST", path, upload=parcel).read(kind)

    return confirmed(confirm, send)


def _size_to_send(prepared: Prepared) -> int:
    return 0 if prepared.is_stored else prepared.bundle.size


def _described(prepared: Prepared) -> dict[str, Any]:
    intent, place = prepared.intent, prepared.place
    assert place  # Only an edit has no place, and the panel makes those itself.
    return {
        **options_body(intent.flags),
        "name": prepared.name,
        "sha256": prepared.bundle.sha256,
        "size": _size_to_send(prepared),
        "path": prepared.path.encode(errors="backslashreplace").decode(),
        "source": place.source,
        "by_folder": place.by_folder,
        "moved_from": place.moved_from,
        "listed_in": intent.project and intent.project.listed_in,
        "replaces": prepared.replaces,
        "takes_over": intent.takes_over,
        "paused": intent.paused,
        "reset": intent.reset,
        "timezone": prepared.timezone,
        "env_file": intent.env_file and vars(intent.env_file),
        "commit": prepared.commit and prepared.commit._asdict(),
    }
