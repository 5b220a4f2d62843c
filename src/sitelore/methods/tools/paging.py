"""Cuts results into pages of about one size, each of which says whether there is more."""

import textwrap
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

from sitelore.errors import InvalidInput
from sitelore.evidence import Citation, Item
from sitelore.models.tokens import text_tokens
from sitelore.pack.markdown import count, inert, item_text

T = TypeVar("T")

NOTICE = "notice"
PAGE_TOKENS = 2000

_LINE_CHARS = 2400


def notice(text: str) -> Item:
    """What the tool itself has to say. It is no evidence."""
    return Item(kind=NOTICE, text=inert(text), citations=())


def page_of_items(items: Sequence[Item], page: int) -> list[Item]:
    pages = _pages(items, lambda item: text_tokens(item.text))
    return [*_pick(pages, page), *_more(page, len(pages))]


def page_of_lines(
    kind: str,
    heading: str,
    provenance: str,
    lines: Iterable[str],
    citations: Sequence[Citation],
    page: int,
) -> list[Item]:
    return page_of_items(in_parts(kind, heading, provenance, lines, citations), page)


def in_parts(
    kind: str, heading: str, provenance: str, lines: Iterable[str], citations: Sequence[Citation]
) -> list[Item]:
    """Items that each fit a page. Each keeps those of the citations that it mentions."""
    parts = _pages([piece for line in lines for piece in _pieces(line)], _line_tokens)
    items = []
    for number, part in enumerate(parts, 1):
        body = [
            *["[… continued]"] * (number > 1),
            *part,
            *["[… continues]"] * (number < len(parts)),
        ]
        which = f", part {number} of {len(parts)}" if parts[1:] else ""
        text = item_text(heading, provenance + which, body)
        mentioned = tuple(c for c in dict.fromkeys(citations) if _mentions(text, str(c)))
        items.append(Item(kind=kind, text=text, citations=mentioned or tuple(citations[:1])))
    return items


def _pages(members: Sequence[T], cost: Callable[[T], int]) -> list[list[T]]:
    pages: list[list[T]] = [[]]
    room = PAGE_TOKENS
    for member in members:
        tokens = cost(member)
        if tokens > room and pages[-1]:
            pages.append([])
            room = PAGE_TOKENS
        pages[-1].append(member)
        room -= tokens
    return pages


def _pick(pages: list[list[T]], page: int) -> list[T]:
    if page > len(pages):
        raise InvalidInput(f"these results have {count(len(pages), 'page')}; ask for one of those")
    return pages[page - 1]


def _more(page: int, pages: int) -> list[Item]:
    return [notice(f"Page {page} of {pages}. For more, add page={page + 1}.")] * (page < pages)


def _line_tokens(line: str) -> int:
    return text_tokens(f"{line}\n")


def _pieces(line: str) -> Iterator[str]:
    """A line may be longer than a page, as a list of every time zone is."""
    for start in range(0, len(line) or 1, 10 * _LINE_CHARS):  # textwrap is quadratic
        stretch = line[start : start + 10 * _LINE_CHARS]
        yield from textwrap.wrap(stretch, _LINE_CHARS) if len(line) > _LINE_CHARS else [line]


def _mentions(text: str, citation: str) -> bool:
    return any(not rest[:1].isdigit() for rest in text.split(citation)[1:])
