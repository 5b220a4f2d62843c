"""Patterns that models write. RE2 takes linear time and bounded memory, so none runs for ever."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import TypeAlias

import re2

from sitelore.errors import InvalidInput

Finder: TypeAlias = Callable[[str], int | None]  # where in a line the first match starts


def phrase_pattern(phrase: str) -> str:
    """Rendering puts brackets and bars between words, so any punctuation may stand there."""
    words = phrase.strip().strip('"').split() or [phrase]
    return r"[^\pL\pN]+".join(map(re2.escape, words))


def finder(pattern: str) -> Finder:
    options = re2.Options()
    options.case_sensitive = options.log_errors = False
    try:
        compiled = re2.compile(pattern, options)
    except re2.error as error:
        cause = b"".join(error.args).decode(errors="replace")
        raise InvalidInput(
            f"the pattern cannot be used ({cause:.200}); escape any ( [ * + ? that is meant as "
            "text, and use no lookaround or back-reference"
        ) from None

    @cache  # variants repeat most of their lines
    def find(line: str) -> int | None:
        match = compiled.search(line)
        return match.start() if match else None

    return find


def stretches(lines: Sequence[str], find: Finder, around: int) -> list[range]:
    """The matching lines with so many on each side, joined where they touch."""
    found: list[range] = []
    for index in (index for index, line in enumerate(lines) if find(line) is not None):
        start, stop = max(index - around, 0), min(index + around + 1, len(lines))
        if around and found and start <= found[-1].stop:
            start = found.pop().start
        found.append(range(start, stop))
    return found
