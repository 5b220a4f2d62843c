"""A small cache for results whose inputs are too large to serve as their key."""

from collections.abc import Callable, Hashable
from threading import Lock
from typing import Generic, TypeVar

T = TypeVar("T")


class Recent(Generic[T]):
    def __init__(self, size: int) -> None:
        self._size = size
        self._values: dict[Hashable, T] = {}  # the least recently used first
        self._lock = Lock()

    def get(self, key: Hashable, make: Callable[[], T]) -> T:
        with self._lock:  # held while making, so that two tabs do the work once
            value = self._values.pop(key) if key in self._values else make()
            self._values[key] = value
            if len(self._values) > self._size:
                del self._values[next(iter(self._values))]
            return value
