"""Lists the SHA-256 of each file in a folder. After a crash, the next attempt carries on.

aurora run examples/checksums.py -p folder=/srv/documents
"""

import hashlib
import time
from datetime import timedelta
from pathlib import Path

from aurora_workflows import context, workflow


@workflow(retries=3)
def checksums(folder: Path, pause: timedelta = timedelta(0)) -> str:
    """Writes FOLDER.sha256 beside the folder. A pause after each file spares a busy disk."""
    if not folder.is_dir():
        raise FileNotFoundError(f"There is no folder '{folder}'.")
    listing = Path(f"{folder.resolve()}.sha256")

    # The key is the same in every attempt of a run, on whichever node.
    progress = listing.with_suffix(f".{context.idempotency_key}")
    progress.touch()
    lines = progress.read_text(encoding="utf-8").splitlines()
    done = {line.partition("  ")[2] for line in lines}
    if done:
        print(f"Attempt {context.attempt} carries on, with {len(done)} files done.")

    with progress.open("a", encoding="utf-8") as output:
        for path in sorted(folder.rglob("*")):
            name = path.relative_to(folder).as_posix()
            if path.is_file() and name not in done:
                with path.open("rb") as file:
                    digest = hashlib.file_digest(file, "sha256").hexdigest()
                print(f"{digest}  {name}", file=output, flush=True)
                print(f"{digest[:12]}  {name}")
                time.sleep(pause.total_seconds())
    progress.replace(listing)
    return str(listing)
