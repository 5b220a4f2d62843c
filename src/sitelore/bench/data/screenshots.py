"""Unpacks the screenshot archives, and gathers their folders under `screenshots/`."""

import gzip
import os
import shutil
import tarfile
import zlib
from pathlib import Path, PurePosixPath, PureWindowsPath

from sitelore.bench.work import Watch, unseen
from sitelore.errors import InvalidInput
from sitelore.methods.method import Progress

ARCHIVES = "trajectory_screenshots"

_SUFFIX = ".tar.gz"
_PATCH = "enterprise_screenshots_patch"
_IN_ORDER = ("web_screenshots", "enterprise_screenshots_base", _PATCH)
_STAMP = ".unpacked-from"
_MAX_GROWTH = 50  # images hardly compress, so an archive that grows more is no archive of images


def prepare_screenshots(root: Path, watch: Watch = unseen) -> int:
    """Returns how many trajectories have screenshots. Repeating it finishes what a kill left."""
    for archive in sorted((root / ARCHIVES).glob(f"*{_SUFFIX}")):
        with watch(f"Unpacking {archive.name}", "B") as progress:
            unpack(archive, progress)
    folders = _trajectory_folders(root / ARCHIVES)
    for name, source in folders.items():
        _link(source, root / "screenshots" / name)
    return len(folders)


def inside(folder: Path, name: str, origin: str) -> Path:
    """The path of a name that came from elsewhere, which must not lead out of the folder."""
    windows = PureWindowsPath(name)  # which knows both kinds of slash
    if windows.anchor or ".." in windows.parts or "\0" in name:
        raise InvalidInput(f"{origin} names {name!r:.200}, outside its folder; do not use it")
    return folder / PurePosixPath(name)


def unpack(archive: Path, progress: Progress) -> None:
    """The folder appears whole or not at all. It gets plain files only."""
    target = archive.with_name(archive.name.removesuffix(_SUFFIX))
    status = archive.stat()
    stamp = f"{status.st_size} {status.st_mtime_ns}"
    if (target / _STAMP).is_file() and (target / _STAMP).read_text() == stamp:
        return
    partial = target.with_name(f".{target.name}.part")
    _remove(partial)
    partial.mkdir()
    try:
        _extract(archive, partial, progress)
    except (tarfile.TarError, gzip.BadGzipFile, zlib.error, EOFError) as error:
        raise InvalidInput(
            f"{archive} is damaged ({error}); delete it and fetch it again"
        ) from None
    else:
        (partial / _STAMP).write_text(stamp)
        _replace(target, partial)
    finally:
        _remove(partial)


def _extract(archive: Path, folder: Path, progress: Progress) -> None:
    size = archive.stat().st_size
    room, position = _MAX_GROWTH * size + 2**24, 0
    with archive.open("rb") as packed, gzip.open(packed) as stream:
        with tarfile.open(fileobj=stream, mode="r|") as members:
            for member in members:
                path = inside(folder, member.name, str(archive))
                if member.isdir():
                    continue
                if (room := room - member.size) < 0:
                    raise InvalidInput(f"{archive} unpacks to far too much; do not use it")
                path.parent.mkdir(parents=True, exist_ok=True)
                _write(members, member, path, folder, archive)
                progress(packed.tell() - position, size - packed.tell())
                position = packed.tell()
        while stream.read(2**20):  # the checksum is at the very end
            pass


def _write(
    members: tarfile.TarFile, member: tarfile.TarInfo, path: Path, folder: Path, archive: Path
) -> None:
    if member.islnk():  # how tar stores a second name of an earlier file
        shutil.copyfile(inside(folder, member.linkname, str(archive)), path)
    elif member.isfile() and (content := members.extractfile(member)):
        with path.open("wb") as file:
            shutil.copyfileobj(content, file)
    else:
        raise InvalidInput(f"{archive} holds {member.name!r:.200}, which is no file; do not use it")


def _trajectory_folders(archives: Path) -> dict[str, Path]:
    """The first folder of a name wins, except that the patch replaces whole folders."""
    folders: dict[str, Path] = {}
    others = [path.name for path in _folders_in(archives) if path.name not in _IN_ORDER]
    for name in (*_IN_ORDER, *others):
        is_loose = name in others and any((archives / name).glob("*.png"))
        for folder in [archives / name] if is_loose else _folders_in(archives / name):
            if name == _PATCH or folder.name not in folders:
                folders[folder.name] = folder
    return folders


def _folders_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.glob("[!.]*") if path.is_dir())


def _link(source: Path, link: Path) -> None:
    """A relative link, so that the data can be moved; a copy where there are no links."""
    if link.resolve() == source.resolve():
        return
    link.parent.mkdir(exist_ok=True)
    partial = link.with_name(f".{link.name}.part")
    _remove(partial)
    try:
        partial.symlink_to(os.path.relpath(source, link.parent), target_is_directory=True)
    except OSError:
        shutil.copytree(source, partial)
    _replace(link, partial)


def _replace(target: Path, new: Path) -> None:
    old = target.with_name(f".{target.name}.old")
    _remove(old)
    if os.path.lexists(target):
        target.rename(old)
    new.rename(target)
    _remove(old)


def _remove(path: Path) -> None:
    if path.is_symlink():
        path.unlink()
    elif path.exists():
        shutil.rmtree(path)
