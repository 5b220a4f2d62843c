"""Shorter forms of a section: in brief, or as its differences. Each says what it left out."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache

from sitelore.pack.markdown import count
from sitelore.page.actions import clip
from sitelore.page.diff import bare_name, compare
from sitelore.page.lines import Controls, Field, Kind, Line, Text
from sitelore.page.sections import Section
from sitelore.page.text import SEPARATOR, members, opening, text_of
from sitelore.search.matching import Matcher

_ROWS = 3
_ROW_CHARS = 700
_LONG_LIST = 24
_LIST_HEAD = 8
_LIST_MATCHES = 6
_LONG_TEXT = 400

_GONE_NAMED = 4
_NAME_CHARS = 50


_FORGED = re.compile(r"^(?=-- |\((?:without: |after |on several screens))|(?=\[…)")


class _Remark(Text, frozen=True):
    """No line of the page, but the pack's own."""


class Locator(_Remark, frozen=True):
    """It says where the next line stands."""


def whole(lines: Iterable[Line]) -> list[str]:
    return list(map(_written, lines))


def brief(lines: Sequence[Line], matcher: Matcher) -> list[str]:
    """Every control; of long tables, lists and prose, only the start and the matches."""
    rows = {index: text_of(line) for index, line in enumerate(lines) if line.kind is Kind.ROW}
    kept = set(range(len(lines)))
    if len(rows) > _ROWS and sum(map(len, rows.values())) > _ROW_CHARS:
        best, at = _best(list(rows.values()), matcher, _ROWS - 1), list(rows)
        kept -= rows.keys() - {at[index] for index in (0, *(best or [1]))}
    texts = [_shortened(line, matcher) if n in kept else "" for n, line in enumerate(lines)]
    return with_gaps(texts, kept, "row")


def excerpt(lines: Sequence[Line], matcher: Matcher, chars: int) -> list[str]:
    """The lines that match best and their neighbours, for a section too large for the budget."""
    texts = [clip(_shortened(line, matcher), chars) for line in lines]
    headers = [index for index, line in enumerate(lines) if line.kind is Kind.HEADER]
    best = _best(texts, matcher, len(texts)) or list(range(len(texts)))
    around = (index + step for index in best for step in (0, 1, -1, 2))
    kept: set[int] = set()
    for index in dict.fromkeys([best[0], *headers[:1], *around]):
        if 0 <= index < len(texts) and (not kept or len(texts[index]) <= chars):
            kept.add(index)
            chars -= len(texts[index])
    return with_gaps(texts, kept, "line")


def _unmistakable(text: str) -> str:
    """A page's line must not pass for one of the pack's own captions or gaps."""
    return _FORGED.sub(r"\\", text) if "[…" in text or text.startswith(("-", "(")) else text


@lru_cache(maxsize=1 << 14)
def _written(line: Line) -> str:
    return text_of(line) if isinstance(line, _Remark) else _unmistakable(text_of(line))


def _shortened(line: Line, matcher: Matcher) -> str:
    text = _written(line)
    if len(text) <= _LONG_TEXT:
        return text
    if isinstance(line, Field | Controls) and len(listed := members(line)) > _LONG_LIST:
        kept = {*range(_LIST_HEAD), *_best(listed, matcher, _LIST_MATCHES), len(listed) - 1}
        items = with_gaps(list(map(_unmistakable, listed)), kept, "item")
        return _unmistakable(opening(line)) + SEPARATOR.join(items)
    if line.kind is Kind.TEXT:
        sentences = text.replace(". ", ".\n").split("\n")
        kept = {0, *_best(sentences, matcher, 3)}
        return " ".join(with_gaps([clip(s, _LONG_TEXT) for s in sentences], kept, "sentence"))
    return text


def _best(texts: Sequence[str], matcher: Matcher, most: int) -> list[int]:
    """Indexes of the texts that match best. A word that most of them have tells nothing."""
    found = [matcher.terms_in(text) for text in texts]
    spread = Counter(term for each in found for term in each)
    common = {term for term, n in spread.items() if n > max(len(found) / 2, 2)}
    scores = [matcher.weigh(each - common) for each in found]
    return sorted((i for i, score in enumerate(scores) if score), key=lambda i: -scores[i])[:most]


def with_gaps(texts: Sequence[str], kept: set[int], what: str) -> list[str]:
    shown = []
    last = -1
    for index in [*sorted(kept), len(texts)]:
        if missing := index - last - 1:
            shown.append(f"[… {count(missing, f'more {what}')}]")
        shown += texts[index : index + 1]
        last = index
    return shown


def differences(original: Section, variant: Section, page: Iterable[Section]) -> list[Line]:
    """The variant's own lines, each with what places it, and then what its page lacks."""
    difference = compare(original.lines, variant.lines)
    replaced = dict(difference.now)
    lines: list[Line] = []
    context = previous = None
    for line in variant.lines:
        if line not in replaced:
            context = line if line.kind in (Kind.HEADING, Kind.HEADER) else context
            previous = line
            continue
        if isinstance(previous, Field) and not replaced[line]:
            lines.append(Locator((f"(after {clip(previous.label, _NAME_CHARS)})",)))
        elif context and not line.label:
            lines.append(context)
        lines.append(line)
        context = previous = None
    if difference.vanished and (gone := _lacking(difference.vanished, page)):
        more = f", and {len(gone) - _GONE_NAMED} more" if len(gone) > _GONE_NAMED else ""
        names = SEPARATOR.join(clip(name, _NAME_CHARS) for name in gone[:_GONE_NAMED])
        lines.append(_Remark((f"(without: {names}{more})",)))
    return lines


def _lacking(vanished: list[Line], page: Iterable[Section]) -> list[str]:
    """Controls first. What has only moved is not lacking."""
    sections = list(map(_all_names_in, page))
    names = (name for line in sorted(vanished, key=_is_prose) for name in _names_in(line))
    return [name for name in dict.fromkeys(names) if not any(name in each for each in sections)]


@lru_cache(maxsize=1024)
def _all_names_in(section: Section) -> frozenset[str]:
    return frozenset(name for line in section.lines for name in _names_in(line))


def _names_in(line: Line) -> list[str]:
    if line.kind in (Kind.CONTROLS, Kind.LINKS):
        return [bare_name(name) for name in line.names if name]
    return [line.label if isinstance(line, Field) else text_of(line)]


def _is_prose(line: Line) -> bool:
    return line.kind not in (Kind.FIELD, Kind.CONTROLS)
