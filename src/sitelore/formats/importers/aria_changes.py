"""Makes a whole ARIA snapshot from one that lists only what changed, as Playwright 1.57 writes."""

import re
from dataclasses import dataclass

from sitelore.errors import InvalidInput
from sitelore.limits import MAX_PAGE_CHARS
from sitelore.page.aria import CHANGED, UNCHANGED

_MARKED_REF = re.compile(r" \[ref=(\w++)\]")


@dataclass
class _Subtree:
    start: int
    indent: int
    end: int


def whole_snapshot(snapshot: str, previous: str) -> str:
    """Whatever has no place in the previous snapshot keeps its mark."""
    old = previous.split("\n")
    subtrees = _subtrees(old)
    whole, *parts = CHANGED.split(_expand(snapshot, old, subtrees))
    if not parts:
        return whole
    changes = [f"- {part}".rstrip("\n").split("\n") for part in parts]
    placed = [(subtrees.get(_ref(change[0])), change) for change in changes]
    by_start = {subtree.start: (subtree, change) for subtree, change in placed if subtree}
    lines: list[str] = []
    at = 0
    while at < len(old):
        subtree, change = by_start.get(at, (_Subtree(at, 0, at + 1), old[at : at + 1]))
        lines += (" " * subtree.indent + line for line in change)
        at = subtree.end
    unplaced = (part for part, (subtree, _) in zip(parts, placed, strict=True) if not subtree)
    return "\n".join([*lines, *(f"- <changed> {part.rstrip()}" for part in unplaced)]).lstrip("\n")


def _expand(snapshot: str, old: list[str], subtrees: dict[str, _Subtree]) -> str:
    lines: list[str] = []
    size = 0
    for line in snapshot.split("\n"):
        match = UNCHANGED.fullmatch(line)
        if not match or not (subtree := subtrees.get(match[2])):
            lines.append(line)
        else:
            kept = [match[1] + each[subtree.indent :] for each in old[subtree.start : subtree.end]]
            lines += kept
            if (size := size + sum(map(len, kept))) > MAX_PAGE_CHARS:
                raise InvalidInput(f"a page is over {MAX_PAGE_CHARS:,} characters; shorten it")
    return "\n".join(lines)


def _subtrees(lines: list[str]) -> dict[str, _Subtree]:
    subtrees = {}
    open_ones: list[_Subtree] = []
    for number, line in enumerate(lines):
        indent = len(line) - len(line.lstrip(" "))
        while open_ones and open_ones[-1].indent >= indent:
            open_ones.pop().end = number
        if ref := _ref(line):
            subtrees[ref] = _Subtree(number, indent, len(lines))
            open_ones.append(subtrees[ref])
    return subtrees


def _ref(line: str) -> str:
    match = _MARKED_REF.search(line)
    return match[1] if match else ""
