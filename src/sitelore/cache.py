"""What is kept only to save time, on disk and in memory. All of it can be deleted."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

K = TypeVar("K", str, bytes)
V = TypeVar("V")

_OVERHEAD = 40  # what an entry costs besides its text, in characters


def cache_folder() -> Path:
    """For downloads."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "sitelore"


class Recent(dict[K, V]):
    """What a function made of the texts that it was lately given.

    Unlike `lru_cache`, it is bounded by their length, and a hit is a plain look-up.
    """

    def __init__(self, make: Callable[[K], V], chars: int) -> None:
        self._make: Callable[[K], V] = make
        self._room = self._chars = chars

    def __missing__(self, text: K) -> V:
        self._room -= len(text) + _OVERHEAD
        if self._room < 0:
            self.clear()
            self._room = self._chars
        made = self[text] = self._make(text)
        return made
