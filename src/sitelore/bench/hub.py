"""Fetches files from Hugging Face. Unlike the hub's own client, it resumes in mid-file."""

import hashlib
import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import Path
from typing import Self

from sitelore.bench import files
from sitelore.errors import SiteloreError
from sitelore.methods.method import Progress, unwatched

_ATTEMPTS = 4
_PATIENCE_SECONDS = 60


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
            from huggingface_hub import get_session, get_token, hf_hub_url, hf_raise_for_status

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
            with get_session().stream(
                "GET", url, headers=headers, follow_redirects=True, timeout=_PATIENCE_SECONDS
            ) as response:
                hf_raise_for_status(response)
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
                if name == required or _status(error) != HTTPStatus.NOT_FOUND:
                    raise


def _status(error: BaseException | None) -> int | None:
    """The client wraps the answers of a mirror in errors of its own."""
    while error and not hasattr(error, "response"):
        error = error.__cause__
    return getattr(getattr(error, "response", None), "status_code", None)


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
        status = _status(error)
        if status in (401, 403, 404):
            remedy = "check the name and the revision, and set HF_TOKEN if it is private"
            raise HubError(f"the hub answered {status} for {repository}; {remedy}") from None
        raise HubError(
            f"{repository} could not be fetched ({status or type(error).__name__}); check the "
            "network and HF_ENDPOINT, then repeat the command to go on"
        ) from None
    finally:
        logger.setLevel(level)
