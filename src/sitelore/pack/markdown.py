"""The frame of every item: a heading, a line on where it was seen, and recorded text in a fence."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta

from sitelore.evidence import Citation
from sitelore.store.records import Tally

_ACTIVE = re.compile(r"([\\`<]|\](?=[(\[]))")
_CONTROL = re.compile("[\x00-\x08\x0e-\x1f\x7f-\x9f]")  # a terminal would obey these


def item_text(heading: str, provenance: str, body: Iterable[str]) -> str:
    """No recorded text can close the fence, or become a link or a tag in the heading."""
    return f"## {inert(heading)}\n{inert(provenance)}\n{fenced(body)}"


def fenced(body: Iterable[str]) -> str:
    content = _CONTROL.sub("", "\n".join(body))
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`{3,}", content))])
    return f"{fence}\n{content}\n{fence}"


def inert(text: str) -> str:
    return _ACTIVE.sub(r"\\\1", _CONTROL.sub("", " ".join(text.split())))


def cite(seen: Tally) -> Citation:
    return Citation(seen.trajectory, seen.state)


def day(milliseconds: int) -> str:
    return (
        (datetime.fromtimestamp(0, UTC) + timedelta(milliseconds=milliseconds)).date().isoformat()
    )


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


def why(chance: float, reasons: str, words: Iterable[str]) -> str:
    return f"chance {chance:.1%} ({reasons}); words: {', '.join(sorted(words)) or 'none'}"
