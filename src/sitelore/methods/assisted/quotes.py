"""Finds a model's quote in the item that it cites."""

import re
from dataclasses import dataclass

from sitelore.evidence import Citation, Item

# Each stands for one character, so that a place in the folded text is a place in the item's.
_FOLDED = str.maketrans("‘’“”–—\u00a0", "''\"\"-- ")
_WORD = re.compile(r"\w")
_GAP = re.compile(r"\[…[^\]]*\]?")


@dataclass(frozen=True)
class Verified:
    item: Item
    text: str  # as the item has it
    citation: Citation | None  # a person's note cites no state
    is_superseded: bool


def verify(quote: str, item: Item | None) -> Verified | None:
    """Only case, spacing and the style of quotation marks and dashes may differ."""
    words = quote.translate(_FOLDED).split()
    if item is None or not _WORD.search(_GAP.sub("", quote)):
        return None
    # Half a word is no quote: "3" is not in "30", nor "checked" in "unchecked".
    opening = r"(?<!\w)" if _WORD.match(words[0]) else ""
    closing = r"(?!\w)" if _WORD.match(words[-1][-1]) else ""
    pattern = opening + r"\s+".join(map(re.escape, words)) + closing
    found = re.search(pattern, item.text.translate(_FOLDED), re.IGNORECASE)
    if found is None:
        return None
    *above, line = item.text[: found.start()].split("\n")
    line += item.text[found.start() :].partition("\n")[0]
    caption = next((text for text in reversed([*above, line]) if text.startswith("-- ")), "")
    provenance = "".join(item.text.split("\n")[1:2])
    return Verified(
        item,
        item.text[found.start() : found.end()],
        _cited_in(line, item) or _cited_in(caption, item) or next(iter(item.citations), None),
        caption.startswith("-- superseded") or "; superseded" in provenance,
    )


def _cited_in(line: str, item: Item) -> Citation | None:
    """An item may join several states, and then its lines and captions say which is which."""
    places = {
        match.start(): citation
        for citation in item.citations
        if (match := re.search(rf"(?<!\w){re.escape(str(citation))}(?!\d)", line))
    }
    return places[min(places)] if places else None
