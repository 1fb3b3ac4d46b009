"""Chooses how to read a path: as one job, or as a pipeline."""

from pathlib import Path
from typing import TYPE_CHECKING

from aurora_hosting.building.entries import locate
from aurora_hosting.building.listings import Listings
from aurora_hosting.building.project import Project
from aurora_hosting.bundles.entry_text import parse_entry
from aurora_hosting.bundles.jobs import PIPELINE

if TYPE_CHECKING:
    from aurora_hosting.building.pipeline.project import PipelineProject


def open_project(path: Path, entry: str, *, is_draft: bool = False) -> "Project | PipelineProject":
    _, file, job = locate(path, parse_entry(entry), listings := Listings())
    if not (file and job.kind == PIPELINE):
        return Project(path, entry, listings)
    from aurora_hosting.building.pipeline.project import PipelineProject  # It imports the actions.

    return PipelineProject(path, file, listings, is_draft=is_draft)
