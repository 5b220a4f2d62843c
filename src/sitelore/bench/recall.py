"""Evidence recall: whether a pack holds a question's labelled evidence. It needs no model.

A group of evidence is found when its phrases stand in the text as whole words, in order, inside a
window of `within` characters. Case and punctuation are ignored, so the score does not depend on how
a page is rendered.
"""

import bisect
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import msgspec

from sitelore.bench.questions import EvidenceGroup

CHARS_PER_TOKEN = 4  # a pack is scored on this many characters for each token of its budget

_ESCAPES = re.compile(r"\\(?:u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|[nrt])")
_NON_WORD = re.compile(r"[\W_]+")


def recalled(evidence: Sequence[EvidenceGroup | Mapping[str, Any]], text: str) -> bool:
    """Whether every group is found. A group may be given as it stands in a questions file."""
    normalised = normalise(text)
    groups = msgspec.convert(evidence, list[EvidenceGroup])
    return all(is_found(group, normalised) for group in groups)


def text_of(context: Iterable[Mapping[str, Any]]) -> str:
    return "\n".join(item["value"] for item in context if item["type"] == "text")


def is_found(group: EvidenceGroup, normalised: str) -> bool:
    needles = [normalise(phrase) for phrase in group.phrases]
    if not all(needle in normalised for needle in needles):
        return False
    places = [[m.start() for m in re.finditer(f"(?={re.escape(n)})", normalised)] for n in needles]
    for start in places[0]:
        end = start
        for needle, starts in zip(needles, places, strict=True):
            index = bisect.bisect_left(starts, end)
            if index == len(starts):
                return False
            end = starts[index] + len(needle) - 1  # neighbours share the space between them
        if end - start <= group.within:
            return True
    return False


def normalise(text: str) -> str:
    words = _NON_WORD.sub(" ", _ESCAPES.sub(" ", text).casefold()).strip()
    return f" {words} "
