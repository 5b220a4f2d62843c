"""Where a cluster's store keeps its screenshots: in an index, a shared folder or a bucket."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from sitelore.cache import cache_folder
from sitelore.errors import StoreError
from sitelore.models.images import Screenshot
from sitelore.store.opensearch.index import Index, Write, columns, scan, unpacked, value
from sitelore.store.screenshots import ScreenshotCache, ScreenshotFolder, Shelf


class Screenshots:
    """Implements `Shelf`, and gives each screenshot a path on this machine."""

    def __init__(self, index: Index, place: str | None, own_name: str) -> None:
        """Stores may share a place, so each has a folder or prefix of its own there."""
        self._index = index
        self._location = place and f"{place}/{own_name}"
        self._folder = Path(place, own_name) if place and not place.startswith("s3://") else None
        self._copies = cache_folder() / "screenshots" / own_name

    def prepare(self) -> None:
        """Makes the folder of a new store, or proves that its bucket can be read."""
        with self._reported():
            if self._folder:
                self._folder.mkdir(parents=True, exist_ok=True)
            elif self._location:
                next(iter(self.names()), None)

    def path(self, name: str) -> Path:
        with self._reported():
            if isinstance(self._shelf, ScreenshotFolder):
                return self._shelf.path(name)
            return self._cache.fetch(name)

    def put_all(self, screenshots: Collection[Screenshot]) -> None:
        with self._reported():
            if screenshots:
                self._shelf.put_all(screenshots)

    def read(self, name: str) -> bytes | None:
        with self._reported():
            return self._shelf.read(name)

    def remove(self, names: Collection[str]) -> None:
        with self._reported():
            if names:
                self._shelf.remove(names)
                ScreenshotFolder(self._copies).remove(names)

    def names(self) -> Iterator[str]:
        with self._reported():
            yield from self._shelf.names()

    @cached_property
    def _cache(self) -> ScreenshotCache:
        return ScreenshotCache(self._copies, self._shelf)

    @cached_property
    def _shelf(self) -> Shelf:
        if not self._location:
            return _IndexShelf(self._index)
        if not self._folder:
            from sitelore.store.bucket import ScreenshotBucket

            return ScreenshotBucket(self._location)
        # Making it here would put screenshots where no other machine finds them.
        if not self._folder.is_dir():
            raise StoreError(f"the store's screenshots belong in {self._folder}; mount that folder")
        return ScreenshotFolder(self._folder)

    @contextmanager
    def _reported(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise StoreError(
                f"cannot keep screenshots in {self._folder or self._copies} ({error.strerror}); "
                "check the folder's rights and free space"
            ) from error


class _IndexShelf:
    def __init__(self, index: Index) -> None:
        self._index = index

    def put_all(self, screenshots: Collection[Screenshot]) -> None:
        writes = (
            Write("index", s.name, {"key": s.name, "content": s.content}) for s in screenshots
        )
        self._index.write(writes, refresh=False)

    def read(self, name: str) -> bytes | None:
        found = self._index.get([name]).get(name)
        return unpacked(found["_source"]["content"]) if found else None

    def remove(self, names: Collection[str]) -> None:
        self._index.delete(names)

    def names(self) -> Iterator[str]:
        self._index.refresh()
        return (value(hit, "key") for hit in scan(self._index.search, columns("key")))
