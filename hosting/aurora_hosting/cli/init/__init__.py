"""`aurora init`: copies a starter example."""

from pathlib import Path

from aurora_hosting.common.examples import EXAMPLES
from aurora_hosting.errors import InputError

WORKFLOW = "starter/hello.py", "starter/test_hello.py"
PIPELINE = tuple(f"starter_pipeline/{n}" for n in ("pipeline.toml", "extract.py", "report.py"))


def write_starter(folder: Path, examples: tuple[str, ...]) -> list[Path]:
    """Copy the examples, and return the paths of the copies. If any exists, write none."""
    files = [folder / Path(example).name for example in examples]
    try:
        for file in files:
            if file.exists() or file.is_symlink():
                raise InputError(f"{file} exists already. Name another folder: aurora init DIR")
        folder.mkdir(parents=True, exist_ok=True)
        for file, example in zip(files, examples, strict=True):
            with file.open("xb") as copy:
                copy.write((EXAMPLES / example).read_bytes())
    except OSError as error:
        raise InputError(f"Cannot write into {folder}: {error.strerror}.") from None
    return files
