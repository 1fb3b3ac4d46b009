"""Removes the files of versions that no node on a folder has used lately."""

import glob
import json
import os
import shutil
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from aurora_hosting.bundles.folders import RECORDS, numbered_folder

DOWNLOAD_PREFIX = ".download-"


def clean(parent: Path, in_use: Iterable[str], unused_for: float) -> None:
    """Marks the labels `in_use` for the other nodes. A file that a workflow wrote always stays."""
    for label in in_use:
        with suppress(OSError):
            os.utime(parent / RECORDS / label)
    cutoff = time.time() - unused_for
    for records in (parent / RECORDS).glob("*"):
        with suppress(OSError):
            if records.stat().st_mtime < cutoff:
                for record in records.glob("*.json"):
                    number = int(record.name.partition(".")[0])
                    _remove_unchanged(numbered_folder(parent, records.name, number), record)
                records.rmdir()
    for download in parent.glob(f"{DOWNLOAD_PREFIX}*"):  # of a node that was killed
        with suppress(OSError):
            if download.stat().st_mtime < cutoff:
                shutil.rmtree(download)


def _remove_unchanged(folder: Path, record: Path) -> None:
    stamps = {}
    with suppress(ValueError):
        stamps = json.loads(record.read_bytes())["modified_ns"]
    for name, modified_ns in stamps.items():
        with suppress(FileNotFoundError):
            if (file := folder / name).stat().st_mtime_ns == modified_ns:
                file.unlink()
                for compiled in file.with_name("__pycache__").glob(
                    f"{glob.escape(file.stem)}.*.pyc"
                ):
                    compiled.unlink()
    ours = {
        parent
        for name in stamps
        for parent in (folder / name).parents
        if parent.is_relative_to(folder)
    }
    for directory in sorted(ours, reverse=True):
        for empty in (directory / "__pycache__", directory):
            with suppress(OSError):
                empty.rmdir()
    record.unlink()
