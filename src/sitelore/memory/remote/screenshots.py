"""Copies of a server's screenshots, since a pack gives its images as paths."""

import hashlib
import shutil
from pathlib import Path
from threading import Lock

from sitelore.cache import cache_folder
from sitelore.errors import NotFound, StoreError
from sitelore.memory.remote.connection import Connection
from sitelore.models.images import is_screenshot_name, read_screenshot
from sitelore.store.screenshots import ScreenshotFolder


class ScreenshotCache:
    def __init__(self, server: Connection) -> None:
        self._server = server
        self._root = cache_folder() / "servers" / hashlib.sha256(server.url.encode()).hexdigest()
        self._folder = ScreenshotFolder(self._root)
        self._mutex = Lock()

    def fetch(self, name: str) -> Path | None:
        """None if the server no longer has it."""
        if not is_screenshot_name(name):
            return None
        try:
            with self._mutex:
                if not self._folder.path(name).is_file():
                    content = self._server.send("GET", f"/screenshots/{name}")
                    self._folder.put(read_screenshot(content))
        except NotFound:
            return None
        except OSError as error:
            raise StoreError(
                f"cannot keep a screenshot in {self._root} ({error.strerror}); "
                "set XDG_CACHE_HOME to a folder that can be written"
            ) from None
        return self._folder.path(name)

    def empty(self) -> None:
        shutil.rmtree(self._root, ignore_errors=True)
