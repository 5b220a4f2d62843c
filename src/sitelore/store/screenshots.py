"""A folder of screenshots, each named by its content."""

import hashlib
import os
from collections.abc import Collection, Iterator
from pathlib import Path

from sitelore.models.images import Screenshot


def is_name_of(name: str, path: Path) -> bool:
    """Whether the file holds the content that a screenshot's name stands for."""
    try:
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return False
    return digest.startswith(name.partition(".")[0])


class ScreenshotFolder:
    def __init__(self, root: Path) -> None:
        self._root = root

    def path(self, name: str) -> Path:
        return self._root / name[:2] / name

    def put(self, screenshot: Screenshot) -> None:
        path = self.path(screenshot.name)
        if self.is_intact(screenshot.name):
            return
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_suffix(".part")
        with partial.open("wb") as file:
            file.write(screenshot.content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)

    def is_intact(self, name: str) -> bool:
        return is_name_of(name, self.path(name))

    def keep_only(self, names: Collection[str]) -> None:
        for path in self._files():
            if path.name not in names:
                path.unlink(missing_ok=True)

    def _files(self) -> Iterator[Path]:
        # Only names of our own making, in case the store was put in a folder with other files.
        return self._root.glob("[0-9a-f][0-9a-f]/" + "[0-9a-f]" * 32 + ".*")
