"""What differs between two pages, line by line."""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

from msgspec import Struct

from sitelore.page.address import without_numbers
from sitelore.page.lines import Controls, Kind, Line
from sitelore.page.text import opening, text_of

_FEW = 100  # beyond so many lost lines, this is another page and no edit


class Difference(Struct, frozen=True):
    """In page order. A changed line is in `now` beside what it replaced, a new one beside None."""

    now: list[tuple[Line, Line | None]]
    vanished: list[Line]

    def __bool__(self) -> bool:
        return bool(self.now or self.vanished)


def compare(before: Sequence[Line], after: Sequence[Line]) -> Difference:
    gone = _only_in(before, after)
    unpaired: dict[str, list[int]] = {}
    for position in reversed(range(len(gone))):
        unpaired.setdefault(_identity(gone[position]), []).append(position)
    now: list[tuple[Line, Line | None]] = []
    paired = set()
    for line in _only_in(after, before):
        if positions := unpaired.get(_identity(line)) or _relabelled(line, unpaired):
            paired.add(positions[-1])
            now.append((line, gone[positions.pop()]))
        else:
            now.append((line, None))
    return Difference(now, [line for position, line in enumerate(gone) if position not in paired])


def bare_name(name: str) -> str:
    """A control's name without the count or the hint that follows it: Issues (7)."""
    return name.partition(" (")[0].partition(" [")[0]


def _relabelled(line: Line, unpaired: dict[str, list[int]]) -> list[int] | None:
    """A page may put a note, such as "changed", in front of a field's name."""
    if line.kind is Kind.FIELD and line.label and len(unpaired) < _FEW:
        for name, positions in unpaired.items():
            if positions and (name.endswith(f" {line.label}") or line.label.endswith(f" {name}")):
                return positions
    return None


def _only_in(lines: Sequence[Line], others: Sequence[Line]) -> list[Line]:
    remaining = Counter(map(text_of, others))
    found = []
    for line in lines:
        if remaining.get(text := text_of(line)):
            remaining[text] -= 1
        else:
            found.append(line)
    return found


@lru_cache(maxsize=1 << 14)
def _identity(line: Line) -> str:
    """What a line is about, so that its old and new forms can be paired."""
    if line.label:
        return line.label
    if isinstance(line, Controls) and line.kind in (Kind.FIELD, Kind.CONTROLS):
        return opening(line) + bare_name(line.members[0].name)  # a run goes by its first
    return without_numbers(text_of(line)[:200])
