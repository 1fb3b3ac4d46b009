"""Converts source files to the text that an editor shows, and edited text back to files."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from difflib import SequenceMatcher
from pathlib import Path

from aurora_hosting.bundles.archive import Openable, read_start
from aurora_hosting.bundles.differences import LARGEST_SHOWN, marked_encoding
from aurora_hosting.bundles.names import check_paths
from aurora_hosting.common.messages import nearest
from aurora_hosting.errors import InputError, NotFoundError

_MOST_COMPARED = 5_000  # Comparing more lines could take long.


@dataclass(frozen=True)
class SourceFile:
    path: str
    size: int
    entry: bool


@dataclass(frozen=True)
class SourceText(SourceFile):
    text: str | None  # This is None unless the file is UTF-8 or UTF-16 text of up to 1 MB.


def read_source(bundle: Openable, path: str) -> SourceText:
    manifest, content = read_start(bundle, path, LARGEST_SHOWN + 1)
    if content is None:
        raise NotFoundError(f"That version has no file {path!r}.{nearest(path, manifest.files)}")
    return SourceText(path, manifest.files[path].size, path == manifest.entry, text_of(content))


def text_of(content: bytes) -> str | None:
    if len(content) > LARGEST_SHOWN:
        return None
    try:
        text = content.decode(marked_encoding(content))
    except UnicodeDecodeError:
        return None
    return None if "\0" in text else text.replace("\r\n", "\n")


def content_of(text: str, earlier: bytes) -> bytes:
    """Encode edited text with the file's earlier line ends and encoding. Editors drop both."""
    if text == text_of(earlier):
        return earlier
    encoding = marked_encoding(earlier)
    text, before = (
        text.removeprefix("\ufeff").replace("\r\n", "\n"),
        earlier.decode(encoding, "replace"),
    )
    return _with_line_ends(text, before).encode(encoding)


def _with_line_ends(text: str, before: str) -> str:
    """Each unchanged line ends as it did, and the others end as most lines did."""
    crlf, total = before.count("\r\n"), before.count("\n")
    usual = "\r\n" if crlf * 2 > total else "\n"
    if crlf in (0, total) or total > _MOST_COMPARED:
        return text.replace("\n", usual)
    *old, _ = before.split("\n")
    *new, last = text.split("\n")
    ended = [line + usual for line in new]
    matcher = SequenceMatcher(None, [line.removesuffix("\r") for line in old], new)
    for was, now, size in matcher.get_matching_blocks():
        ended[now : now + size] = [f"{line}\n" for line in old[was : was + size]]
    return "".join([*ended, last])


def write_edits(folder: Path, present: Iterable[str], edits: Mapping[str, str | None]) -> list[str]:
    """Apply the edits to the folder, and return the names of its files. None deletes a file."""
    before = set(present)
    texts = {name: text for name, text in edits.items() if text is not None}
    after = sorted(before - edits.keys() | texts.keys())
    check_paths(after)
    for name in before.difference(after):
        (folder / name).unlink()
    for name, text in texts.items():
        file = folder / name
        try:
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content_of(text, file.read_bytes() if name in before else b""))
        except UnicodeEncodeError:
            raise InputError(f"{name} holds text that UTF-8 cannot store. Remove it.") from None
        except OSError as error:
            raise InputError(f"Cannot write {name}: {error.strerror}. Rename it.") from None
    return after
