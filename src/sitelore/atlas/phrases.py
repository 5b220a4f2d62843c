"""Finds texts as whole words, whatever their case. A pattern for each would be slow to compile."""

import re
from collections.abc import Callable, Iterator

UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"  # a character counts as a word
LETTER = rf"[^\W{UNSPACED}]"

_letter_at = re.compile(LETTER).match


class Phrases:
    def __init__(self, *texts: str) -> None:
        self._texts = {_lower(text) for text in texts if text}

    def occur_in(self, text: str) -> bool:
        return any(self._anywhere(text))

    def spans(self, text: str) -> Iterator[tuple[int, int]]:
        """In order. Of two that overlap, the first, or else the longer."""
        reached = 0
        for start, end in sorted(self._anywhere(text), key=lambda span: (span[0], -span[1])):
            if start >= reached:
                yield start, (reached := end)

    def replace(self, text: str, change: Callable[[str], str] = lambda _: "*") -> str:
        for start, end in reversed(list(self.spans(text))):
            text = text[:start] + change(text[start:end]) + text[end:]
        return text

    def _anywhere(self, text: str) -> Iterator[tuple[int, int]]:
        lower = _lower(text)
        for wanted in self._texts:
            start = -1
            while (start := lower.find(wanted, start + 1)) >= 0:
                end = start + len(wanted)
                if not (start and _letter_at(text, start - 1)) and not _letter_at(text, end):
                    yield start, end


def has_phrase(text: str, phrase: str) -> bool:
    return Phrases(phrase).occur_in(text)


def _lower(text: str) -> str:
    """Of the same length: İ is the one letter whose lower case is longer."""
    return text.replace("İ", "i").lower()
