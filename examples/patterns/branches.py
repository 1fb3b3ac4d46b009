"""Branches that join: measures folders side by side, and then sums them up.

aurora run examples/patterns/branches.py -p 'folders=["/srv/documents", "/srv/photos"]'
"""

from pathlib import Path

from aurora_workflows import parallel, task, workflow


@task(retries=2, timeout="1h")
def size_of(folder: Path) -> int:
    if not folder.is_dir():
        raise FileNotFoundError(f"There is no folder '{folder}'.")
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())


@workflow(retries=3)
def storage_report(folders: list[Path]) -> dict[str, object]:
    """If one branch fails, the next attempt runs only that one."""
    sizes = parallel((size_of.call(folder) for folder in folders), limit=4)
    return {"bytes": sum(sizes), "largest": folders[sizes.index(max(sizes))]}
