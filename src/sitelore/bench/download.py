"""Downloads the data set, keeping whatever is already there."""

import gzip
import hashlib
import logging
import os
import shutil
import tarfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Self

from sitelore.bench import files
from sitelore.bench.dataset import REVISION
from sitelore.bench.work import Watch, unseen
from sitelore.errors import InvalidInput, SiteloreError
from sitelore.methods.method import Progress, unwatched
from sitelore.models.onnx import hub_status

ARCHIVES = "trajectory_screenshots"

_SUFFIX = ".tar.gz"
_PATCH = "enterprise_screenshots_patch"
_IN_ORDER = ("web_screenshots", "enterprise_screenshots_base", _PATCH)
_STAMP = ".unpacked-from"
_MAX_GROWTH = 50  # images hardly compress, so an archive that grows more is no archive of images

_ATTEMPTS = 4
_PATIENCE_SECONDS = 60

REPOSITORY = "xiaowu0162/longmemeval-v2"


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


class HubError(SiteloreError):
    """The hub could not be reached, or did not give what was asked of it."""


@dataclass(frozen=True)
class RemoteFile:
    name: str
    size: int
    digest: str  # SHA-256 for a large file, and git's SHA-1 for any other

    def is_at(self, path: Path) -> bool:
        if not path.is_file() or path.stat().st_size != self.size:
            return False
        is_git = len(self.digest) == 2 * hashlib.sha1().digest_size
        start = hashlib.sha1(b"blob %d\0" % self.size) if is_git else hashlib.sha256()
        with files.reading(path), path.open("rb") as file:
            return hashlib.file_digest(file, lambda: start).hexdigest() == self.digest


@dataclass(frozen=True)
class Snapshot:
    """A data set at one commit, so that its files belong together."""

    repository: str
    commit: str
    files: list[RemoteFile]

    @classmethod
    def of(cls, repository: str, revision: str | None) -> Self:
        with using_hub(repository):
            from huggingface_hub import HfApi

            info = HfApi(endpoint=_endpoint()).dataset_info(
                repository, revision=revision, files_metadata=True, timeout=_PATIENCE_SECONDS
            )
        listed = [
            RemoteFile(f.rfilename, f.size or 0, f.lfs.sha256 if f.lfs else f.blob_id or "")
            for f in info.siblings or ()
        ]
        return cls(repository, info.sha or "", listed)

    def fetch(self, remote: RemoteFile, path: Path, progress: Progress = unwatched) -> None:
        """The file appears only once it is whole and has the right hash."""
        partial = path.with_name(f".{path.name}.{remote.digest[:12]}.part")
        with files.writing(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            partial.touch()
        for attempts_left in reversed(range(_ATTEMPTS)):
            try:
                self._go_on(remote, partial, progress)
                break
            except HubError:
                if not attempts_left:
                    raise
        if not remote.is_at(partial):
            partial.unlink()
            raise HubError(f"{remote.name} arrived damaged; repeat the command")
        partial.replace(path)

    def _go_on(self, remote: RemoteFile, partial: Path, progress: Progress) -> None:
        with files.writing(partial), partial.open("ab") as file:
            if file.tell() >= remote.size:
                return
            for offset, chunk in self._chunks(remote, file.tell()):
                if offset != file.tell():  # the server ignored the range
                    file.truncate(file.seek(offset))
                file.write(chunk)
                file.flush()
                progress(len(chunk), remote.size - file.tell())

    def _chunks(self, remote: RemoteFile, start: int) -> Iterator[tuple[int, bytes]]:
        with using_hub(self.repository):
            import httpx2  # the hub's own session is of another library in each of its versions
            from huggingface_hub import get_token, hf_hub_url

            url = hf_hub_url(
                self.repository,
                remote.name,
                repo_type="dataset",
                revision=self.commit,
                endpoint=_endpoint(),
            )
            headers = {"Accept-Encoding": "identity"}
            headers |= {"Authorization": f"Bearer {token}"} if (token := get_token()) else {}
            headers |= {"Range": f"bytes={start}-"} if start else {}
            with httpx2.stream(
                "GET", url, headers=headers, follow_redirects=True, timeout=_PATIENCE_SECONDS
            ) as response:
                response.raise_for_status()
                offset = start if response.status_code == HTTPStatus.PARTIAL_CONTENT else 0
                for chunk in response.iter_bytes():
                    yield offset, chunk
                    offset += len(chunk)


def fetch_model_files(repository: str, folder: Path, required: str, *optional: str) -> None:
    """`required` comes last, so that it marks the folder as complete."""
    with using_hub(repository):
        from huggingface_hub import hf_hub_download
        from huggingface_hub.errors import EntryNotFoundError

        for name in (*optional, required):
            try:
                hf_hub_download(repository, name, local_dir=folder)
            except EntryNotFoundError as error:
                if name == required or hub_status(error) != HTTPStatus.NOT_FOUND:
                    raise


def _endpoint() -> str | None:
    return os.environ.get("HF_ENDPOINT", "").rstrip("/") or None


@contextmanager
def using_hub(repository: str) -> Iterator[None]:
    """Keeps the client quiet, and turns whatever it raises into one line."""
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"  # read once, on import
    import huggingface_hub  # noqa: F401 (it sets its logger's level on import)

    logger = logging.getLogger("huggingface_hub")
    level = logger.level
    logger.setLevel(logging.CRITICAL)
    try:
        yield
    except Exception as error:  # the client lets its HTTP library's errors through
        status = hub_status(error)
        if status in (401, 403, 404):
            remedy = "check the name and the revision, and set HF_TOKEN if it is private"
            raise HubError(f"the hub answered {status} for {repository}; {remedy}") from None
        raise HubError(
            f"{repository} could not be fetched ({status or type(error).__name__}); check the "
            "network and HF_ENDPOINT, then repeat the command to go on"
        ) from None
    finally:
        logger.setLevel(level)


@dataclass(frozen=True)
class Downloaded:
    revision: str
    fetched: int
    kept: int
    trajectories_with_screenshots: int


def download(
    root: Path,
    *,
    repository: str = REPOSITORY,
    revision: str | None = None,
    screenshots: bool = True,
    watch: Watch = unseen,
) -> Downloaded:
    """Questions' own images always come; `screenshots` are those of the trajectories."""
    snapshot = Snapshot.of(repository, revision)
    if "questions.jsonl" not in {remote.name for remote in snapshot.files}:
        raise HubError(f"{repository} has no questions.jsonl; name a data set in the layout")
    wanted = [f for f in snapshot.files if screenshots or not f.name.startswith(f"{ARCHIVES}/")]
    paths = {remote: inside(root, remote.name, repository) for remote in wanted}
    with files.locked(root), files.writing(root):
        missing = [remote for remote, path in paths.items() if not remote.is_at(path)]
        if missing:  # from here until the end, the folder is at no one revision
            (root / REVISION).unlink(missing_ok=True)
        for remote in missing:
            with watch(remote.name, "B") as progress:
                snapshot.fetch(remote, paths[remote], progress)
        pictured = prepare_screenshots(root, watch) if screenshots else 0
        files.write_text(root / REVISION, [snapshot.commit, "\n"])
    return Downloaded(snapshot.commit, len(missing), len(paths) - len(missing), pictured)
