"""Shows where the old and the new form of a line differ, however long the line is."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher
from itertools import pairwise

_LINE_CHARS = 400  # a line of up to this length is shown whole
_SHARED_CHARS, _CHANGED_CHARS = 60, 200  # of a longer one, at each end of a piece
_WORDS_COMPARED = 400  # the time grows with their square
_LEAST_SHARED = 3  # words and marks; fewer between two changes are shared by chance
_WORD = re.compile(r"\w{1,30}|\W")


def contrast(old: str, new: str) -> tuple[list[str], list[str]]:
    """Each text in pieces: in turn, what they share and what they do not."""
    one, other = _WORD.findall(old), _WORD.findall(new)
    head = _shared_length(one, other)
    tail = _shared_length(one[head:][::-1], other[head:][::-1])
    ours, theirs = one[head : len(one) - tail], other[head : len(other) - tail]
    shared = [(0, 0, head)]
    if max(len(ours), len(theirs)) <= _WORDS_COMPARED:
        blocks = SequenceMatcher(None, ours, theirs, autojunk=False).get_matching_blocks()
        shared += [(head + i, head + j, size) for i, j, size in blocks if size >= _LEAST_SHARED]
    shared.append((len(one) - tail, len(other) - tail, tail))

    def pieces(words: list[str], side: int) -> list[str]:
        ends = [end for block in shared for end in (block[side], block[side] + block[2])]
        texts = ["".join(words[start:end]) for start, end in pairwise(ends)]
        if max(len(old), len(new)) <= _LINE_CHARS:
            return texts
        return [_ends(t, _CHANGED_CHARS if n % 2 else _SHARED_CHARS) for n, t in enumerate(texts)]

    return pieces(one, 0), pieces(other, 1)


def _shared_length(one: Sequence[str], other: Sequence[str]) -> int:
    unlike = (n for n, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(unlike, min(len(one), len(other)))


def _ends(text: str, chars: int) -> str:
    return text if len(text) < 3 * chars else f"{text[:chars]} … {text[-chars:]}"
