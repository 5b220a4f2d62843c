"""Reads runs from uploaded files, which must lead to no file but each other."""

import io
import os
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PureWindowsPath
from tempfile import TemporaryDirectory

from sitelore.errors import InvalidInput
from sitelore.formats.archives import ZIP_ERRORS, ZIP_START, check_members, unpack
from sitelore.formats.files import read_paths
from sitelore.formats.folders import is_unseen
from sitelore.formats.importers import playwright_trace
from sitelore.formats.redaction import Redaction
from sitelore.formats.sources import (
    Format,
    Problem,
    Source,
    is_inline,
    portable_record,
    with_screenshots,
)
from sitelore.trajectory import Trajectory

_BY_FORMAT = Redaction()
_WITH_LOGS = {Format.BROWSERGYM, Format.WEBARENA}
_UNUSED = "it holds no run, and is no screenshot that a run of this upload names"


def read_uploads(
    files: Iterable[tuple[str, bytes]],
    redaction: Redaction = _BY_FORMAT,
    *,
    pass_over: Callable[[Problem], object] = lambda problem: None,
) -> Iterator[Source | Problem]:
    """Each file is a name, which may be a relative path, and its content. Zip files are unpacked.

    The runs come with their screenshots inline and with no folder. `pass_over` is told of each
    file that holds no run and serves none. Images within folders are not told of.
    """
    with TemporaryDirectory(prefix="sitelore-") as private:
        # Importers look up to two folders above a file, so those are ours too, and empty.
        root = Path(private, "uploaded", "from", "upload")
        root.mkdir(parents=True)
        saved = []
        for name, content in files:
            try:
                saved += _save(root, name, content)
            except InvalidInput as error:
                yield Problem(name, str(error))
        is_lone = len(saved) == 1 and saved[0].parent == root
        unused = set() if is_lone else {p for p in saved if p.parent == root and is_unseen(p)}

        def within(found: Problem | Source) -> str:
            return found.place.removeprefix(str(root)).lstrip(os.sep) or "the upload"

        for result in read_paths(
            saved if is_lone or not saved else [root],
            redaction,
            pass_over=lambda problem: pass_over(Problem(within(problem), problem.cause)),
            is_confined=True,
        ):
            if isinstance(result, Problem):
                yield Problem(within(result), result.cause)
                continue
            trajectory, used = _inlined(result, root)
            unused -= used | {
                p for p in unused if p.suffix == ".log" and result.format in _WITH_LOGS
            }
            yield replace(result, trajectory=trajectory, place=within(result), folder=None)
        for path in sorted(unused):
            pass_over(Problem(path.name, _UNUSED))


def _save(root: Path, name: str, content: bytes) -> list[Path]:
    if not content.startswith(ZIP_START) or playwright_trace.recognises(io.BytesIO(content)):
        return [_write(root / _relative(name), content)]
    folder = root / _relative(name.removesuffix(".zip"))
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            members = [m for m in archive.infolist() if not m.filename.endswith("/")]
            check_members(members, "add it with `sitelore add`")
            return [_write(folder / _relative(m.filename), unpack(archive, m)) for m in members]
    except InvalidInput:
        raise
    except ZIP_ERRORS:
        raise InvalidInput("the zip file is damaged or encrypted; upload it again") from None


def _relative(name: str) -> Path:
    """The name without whatever could lead out of a folder."""
    path = PureWindowsPath(name)
    parts = [
        part for part in path.parts[bool(path.anchor) :] if part.strip(". ") and ":" not in part
    ]
    return Path(*parts[-32:] or ["file"])


def _write(path: Path, content: bytes) -> Path:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("xb") as file:
            file.write(content)
    except FileExistsError:
        raise InvalidInput("two files have this name; rename one, or zip their folders") from None
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or "its name is not allowed"
        raise InvalidInput(f"cannot unpack the file ({cause}); check its name and size") from None
    return path


def _inlined(source: Source, root: Path) -> tuple[Trajectory, set[Path]]:
    """And the files of its screenshots. Those that the upload lacks stay as they were written."""
    states = source.trajectory.states
    named = {
        i: str(s.screenshot)
        for i, s in enumerate(states)
        if s.screenshot and not is_inline(s.screenshot)
    }
    found = {i: _within(root, source.folder or root, name) for i, name in named.items()}
    inlined = Trajectory.from_dict(
        portable_record(with_screenshots(source.trajectory, found), root)
    )
    unread = {i: name for i, name in named.items() if not is_inline(inlined.states[i].screenshot)}
    return with_screenshots(inlined, unread), {Path(path) for path in found.values() if path}


def _within(root: Path, folder: Path, written: str) -> str | None:
    """Decided by the path's text alone, which is safe since the upload holds no links."""
    for base in (folder, folder / "screenshots"):
        path = Path(os.path.normpath(base / written.replace("\\", "/")))
        with suppress(OSError, ValueError):
            if path.is_relative_to(root) and path.is_file():
                return str(path)
    return None
