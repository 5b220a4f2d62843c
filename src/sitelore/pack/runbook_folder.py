"""Writes a runbook's pages to a folder, and harms no file that is not one of them.

A page ends in a seal: the hash of its path and its text. An edit, a copy or a move breaks it.
"""

import hashlib
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from sitelore.errors import InvalidInput, StoreError

_PAGE_PATH = re.compile(r"(?:index|SKILL)\.md|[a-z0-9-]+/(?:screens/|workflows/)?[a-z0-9-]+\.md")
_PLACES = ("index.md", "SKILL.md", "*/*.md", "*/screens/*.md", "*/workflows/*.md")
_SEAL = "\n<!-- Written by sitelore runbook: "


@dataclass(frozen=True)
class Rewrite:
    written: list[str]
    unchanged: list[str]
    removed: list[str]


def write_folder(folder: Path, pages: Mapping[str, str], force: bool) -> Rewrite:
    if strays := [path for path in pages if not _PAGE_PATH.fullmatch(path)]:
        raise StoreError(f"the server sent a page named {strays[0]!r:.100}; upgrade sitelore")
    try:
        ours = _sealed_pages(folder)
        _refuse_harm(folder, [path for path in pages if path not in ours], force)
        written = [path for path, text in pages.items() if ours.get(path) != text]
        for path in written:
            _write(folder / path, _sealed(path, pages[path]))
        removed = sorted(ours.keys() - pages.keys())
        for path in removed:
            _remove(folder, path)
    except OSError as error:
        cause = f"{error.filename or folder}: {error.strerror}"
        raise InvalidInput(f"cannot write the runbook ({cause}); choose another folder") from None
    return Rewrite(written, sorted(pages.keys() - set(written)), removed)


def _sealed(path: str, text: str) -> str:
    digest = hashlib.sha256(f"{path}\n{text}".encode()).hexdigest()
    return f"{text}{_SEAL}{digest[:16]} -->\n"


def _sealed_pages(folder: Path) -> dict[str, str]:
    found = {}
    for file in (file for pattern in _PLACES for file in folder.glob(pattern)):
        path = file.relative_to(folder).as_posix()
        if _PAGE_PATH.fullmatch(path) and not _is_linked(folder, path) and file.is_file():
            content = file.read_text("utf-8", errors="replace")  # which undoes git's CRLF
            text = content.rpartition(_SEAL)[0]
            if content == _sealed(path, text):
                found[path] = text
    return found


def _refuse_harm(folder: Path, paths: list[str], force: bool) -> None:
    for path in paths:
        if _is_linked(folder, path):
            raise InvalidInput(f"{folder / path} lies behind a symbolic link; remove the link")
        if not force and (folder / path).exists():
            raise InvalidInput(
                f"{folder / path} was edited, or is not a page of a runbook; move it, "
                "or write over it with --force"
            )


def _is_linked(folder: Path, path: str) -> bool:
    return any((folder / part).is_symlink() for part in (Path(path), *Path(path).parents[:-1]))


def _write(file: Path, text: str) -> None:
    """Whole or not at all: half a page would pass for an edited one."""
    file.parent.mkdir(parents=True, exist_ok=True)
    draft = file.with_name(f".{file.name}.part")
    try:
        draft.unlink(missing_ok=True)
        draft.write_text(text, "utf-8", newline="\n")
        draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)


def _remove(folder: Path, path: str) -> None:
    (folder / path).unlink()
    with suppress(OSError):  # it still holds something
        for parent in Path(path).parents[:-1]:
            (folder / parent).rmdir()
