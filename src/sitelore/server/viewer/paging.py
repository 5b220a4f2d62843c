"""Narrows a long list by words, and cuts it into pages."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from math import ceil
from typing import Generic, TypeVar

from fastapi import Request

from sitelore.server.viewer.links import url

T = TypeVar("T")


@dataclass(frozen=True)
class Paged(Generic[T]):
    entries: Sequence[T]
    total: int
    first: int  # counted from 1
    previous: str | None  # addresses
    next: str | None


def paged(request: Request, things: Sequence[T], number: int, size: int) -> Paged[T]:
    """A page beyond the last is the last, since a list may shrink under a link."""
    last = max(1, ceil(len(things) / size))
    number = min(max(number, 1), last)
    start = (number - 1) * size

    def link(other: int) -> str | None:
        query = {**request.query_params, "page": other}
        return url(request.url.path, **query) if 1 <= other <= last else None

    entries = things[start : start + size]
    return Paged(entries, len(things), start + 1, link(number - 1), link(number + 1))


def having(query: str, things: Iterable[T], text_of: Callable[[T], str]) -> list[T]:
    """Those whose text holds every word of the query."""
    words = query.casefold().split()
    if not words:
        return list(things)
    return [thing for thing in things if all(map(text_of(thing).casefold().__contains__, words))]
