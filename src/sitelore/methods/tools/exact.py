"""Phrase and pattern search, which read every distinct line so that finding none means something.

RE2 matches in linear time and bounded memory, so no pattern can run for ever.
"""

import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from itertools import chain

import re2

from sitelore.atlas.facts import Change, Part, Pitfall, Screen, View, Workflow, from_unit
from sitelore.errors import InvalidInput
from sitelore.evidence import Item
from sitelore.methods.tools.tool import is_on
from sitelore.pack.markdown import cite, count, item_text
from sitelore.page.actions import clip
from sitelore.store.backend import Haystack
from sitelore.store.records import Tally, Unit

SECONDS = 10.0

_HEADINGS = {  # by the kinds of unit that are read, in that order
    Screen.kind(): "Title of",
    Pitfall.kind(): "Pitfalls at",
    Change.kind(): "Changes at",
    Workflow.kind(): "Workflows from",
    Part.kind(): "Lines of",
}
_MAX_UNITS = 3000
_LINES = 5  # of one hit
_LINE_CHARS = 260


@dataclass
class _Hit:
    """The distinct matching lines of one kind on one topic, each with where it was seen most."""

    view: View
    lines: dict[str, Tally] = field(default_factory=dict)


def phrase_pattern(phrase: str) -> str:
    """Rendering puts brackets and bars between words, so any punctuation may stand there."""
    return r"[^\pL\pN]+".join(re2.escape(word) for word in phrase.strip().strip('"').split())


def exact_hits(haystack: Haystack, pattern: str, site: str) -> tuple[list[Item], str]:
    """The hits, most often seen first, and a sentence on how much was searched."""
    found, is_complete = _scan(haystack, pattern)
    tallies = haystack.tallies([unit.key for unit in found])
    sightings = [(u, t) for u in found for t in tallies.get(u.key, []) if is_on(t.site, site)]
    sightings.sort(key=lambda pair: (-pair[1].runs, -pair[1].last, pair[0].key))
    views = haystack.units({seen.view for _, seen in sightings})
    hits: dict[tuple[str, str, str], _Hit] = {}
    told: dict[str, set[str]] = defaultdict(set)
    for unit, seen in sightings:
        view = from_unit(views[seen.view], View)
        is_frame = unit.kind == Part.kind() and not unit.anchor
        topic = "" if is_frame or unit.kind == Workflow.kind() else view.place.topic
        for line in found[unit]:
            if line not in told[seen.site]:  # a site's menus are on all of its screens
                told[seen.site].add(line)
                hits.setdefault((unit.kind, seen.site, topic), _Hit(view)).lines[line] = seen
    in_order = sorted(hits.items(), key=lambda pair: pair[0][0] not in (Screen.kind(), Part.kind()))
    items = [_item(kind, name, hit) for (kind, name, _), hit in in_order]
    lines = count(sum(map(len, told.values())), "distinct line")
    where = f' on sites named "{site}"' if site else ""
    if is_complete:
        return items, f"{lines} matched{where}; everything recorded was searched."
    return items, f"{lines} matched{where} before the search was cut short; narrow it."


def _scan(haystack: Haystack, pattern: str) -> tuple[dict[Unit, list[str]], bool]:
    options = re2.Options()
    options.case_sensitive = options.log_errors = False
    try:
        compiled = re2.compile(pattern, options)
    except re2.error as error:
        cause = b"".join(error.args).decode(errors="replace")
        raise InvalidInput(
            f"the pattern cannot be used ({cause:.200}); RE2 has no lookaround or back-references"
        ) from None

    @cache  # variants repeat most of their lines
    def matched(line: str) -> str | None:
        match = compiled.search(line)
        return _around(line, match.start()) if match else None

    found: dict[Unit, list[str]] = {}
    deadline = time.monotonic() + SECONDS
    for unit in chain.from_iterable(map(haystack.every, _HEADINGS)):
        if len(found) >= _MAX_UNITS or time.monotonic() > deadline:
            return found, False
        if lines := [line for line in map(matched, _lines_of(unit)) if line]:
            found[unit] = _with_action(unit, lines)
    return found, True


def _lines_of(unit: Unit) -> list[str]:
    if unit.kind == Screen.kind():
        place = from_unit(unit, Screen).place
        return [f"{place.title} ({place.path})"]
    return unit.text.split("\n")


def _with_action(unit: Unit, lines: list[str]) -> list[str]:
    """What followed an action says little without the action, and the other way round."""
    if unit.kind not in (Change.kind(), Pitfall.kind()):
        return lines
    action, *rest = (clip(line, _LINE_CHARS) for line in _lines_of(unit))
    return [f"{action} → {line}" for line in [x for x in lines if x != action] or rest[:1]]


def _around(line: str, start: int) -> str:
    """A long line by its opening, which names it, and the words round the match."""
    third = _LINE_CHARS // 3
    if len(line) <= _LINE_CHARS or start < 2 * third:
        return clip(line, _LINE_CHARS)
    lead = line[start - third // 2 : start].partition(" ")[2]
    return f"{clip(line, third)} {lead}{clip(line[start:], third + third // 2)}"


def _item(kind: str, site: str, hit: _Hit) -> Item:
    shown = dict(list(hit.lines.items())[:_LINES])
    citations = tuple(dict.fromkeys(map(cite, shown.values())))
    left = len(hit.lines) - len(shown)
    return Item(
        kind="match",
        text=item_text(
            f"{_HEADINGS[kind]} {hit.view.title or 'untitled'} ({site})",
            f"at {citations[0]}; matching lines only",
            [*_cited(shown), *[f"[… {count(left, 'more line')}]"] * bool(left)],
        ),
        citations=citations,
    )


def _cited(lines: dict[str, Tally]) -> Iterator[str]:
    previous = None
    for line, seen in lines.items():
        yield from [f"-- at {cite(seen)}:"] * (previous not in (None, cite(seen)))
        yield line
        previous = cite(seen)
