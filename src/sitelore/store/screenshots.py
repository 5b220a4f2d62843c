"""Places that keep screenshots, each named by its content."""

import hashlib
import os
import uuid
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Protocol

from sitelore.models.images import Screenshot

_CACHE_BYTES = 1 << 30


def is_name_of(name: str, source: Path | bytes) -> bool:
    """Whether this is the content that a screenshot's name stands for."""
    try:
        content = source if isinstance(source, bytes) else source.read_bytes()
    except OSError:
        return False
    return hashlib.sha256(content).hexdigest().startswith(name.partition(".")[0])


class Shelf(Protocol):
    """Screenshots that many machines share."""

    def put_all(self, screenshots: Collection[Screenshot]) -> None: ...

    def read(self, name: str) -> bytes | None: ...

    def remove(self, names: Collection[str]) -> None: ...

    def names(self) -> Iterable[str]: ...


class ScreenshotFolder:
    """Implements `Shelf`."""

    def __init__(self, root: Path) -> None:
        self._root = root

    def path(self, name: str) -> Path:
        return self._root / name[:2] / name

    def put(self, screenshot: Screenshot) -> None:
        self.write(screenshot.name, screenshot.content)

    def put_all(self, screenshots: Collection[Screenshot]) -> None:
        for screenshot in screenshots:
            self.put(screenshot)

    def write(self, name: str, content: bytes) -> None:
        if self.is_intact(name):
            return
        path = self.path(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_name(f"{name}.{uuid.uuid4().hex}.part")  # others may be writing it too
        try:
            with partial.open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)

    def read(self, name: str) -> bytes | None:
        try:
            return self.path(name).read_bytes()
        except FileNotFoundError:
            return None

    def is_intact(self, name: str) -> bool:
        return is_name_of(name, self.path(name))

    def remove(self, names: Collection[str]) -> None:
        """With whatever a killed writer left of them."""
        for path in map(self.path, names):
            for each in (path, *path.parent.glob(f"{path.name}.*.part")):
                each.unlink(missing_ok=True)

    def keep_only(self, names: Collection[str]) -> None:
        self.remove([name for name in self.names() if name not in names])

    def names(self) -> Iterator[str]:
        # Only names of our own making, in case the store was put in a folder with other files.
        return (path.name for path in self._root.glob("[0-9a-f][0-9a-f]/" + "[0-9a-f]" * 32 + ".*"))


class ScreenshotCache(ScreenshotFolder):
    """Local copies from a shelf that has no paths. The longest unused go when it is full."""

    def __init__(self, root: Path, shelf: Shelf, capacity: int = _CACHE_BYTES) -> None:
        super().__init__(root)
        self._shelf = shelf
        self._capacity = capacity
        self._fetched = capacity  # since the last trim; so the first fetch trims

    def fetch(self, name: str) -> Path:
        """No file is at the path if the shelf has lost the screenshot."""
        path = self.path(name)
        if self.is_intact(name):
            os.utime(path)
        elif (content := self._shelf.read(name)) is not None:
            self._fetched += len(content)
            if self._fetched > self._capacity // 10:
                self._trim()
            self.write(name, content)
        return path

    def _trim(self) -> None:
        self._fetched, held = 0, 0
        with suppress(FileNotFoundError):  # another process is trimming
            files = [(self.path(name).stat(), name) for name in self.names()]
            for status, name in sorted(files, key=lambda file: -file[0].st_mtime):
                held += status.st_size
                if held > self._capacity:
                    self.path(name).unlink()
