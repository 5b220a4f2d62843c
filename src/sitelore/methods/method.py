"""What every method is given, and what it gives back."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from sitelore.evidence import Item
from sitelore.models.images import Screenshot
from sitelore.models.vectors import Vector
from sitelore.store.backend import Haystack


@dataclass(frozen=True)
class Request:
    question: str
    image: Screenshot | None
    budget: int
    screenshots: int
    embed: Callable[[str], Vector | None]  # by the haystack's own model; None if it has none


class Method(Protocol):
    def __call__(self, haystack: Haystack, request: Request, /) -> list[Item]:
        """Evidence within the request's budget, best first."""
        ...
