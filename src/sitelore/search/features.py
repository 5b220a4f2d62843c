"""The second stage, which is pure: one row of named numbers for each passage and each story.

Lexical columns are shares of the best candidate's, so that the weights hold in a store of any size.
docs/architecture.md says what each column means.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from sitelore.atlas.apps import App
from sitelore.atlas.facts import Change, Pitfall, Stretch, Workflow, section_of
from sitelore.atlas.identity import Kind
from sitelore.atlas.samples import grouped
from sitelore.atlas.screens import searchable_title
from sitelore.atlas.variants import Chrome
from sitelore.page import lines
from sitelore.page.sections import Zone
from sitelore.search.candidates import Candidates, Passage, Story, descriptions
from sitelore.search.matching import Match, Matcher
from sitelore.search.question import Cue, Question
from sitelore.search.sites import Affinity
from sitelore.store.records import Unit

Column: TypeAlias = NDArray[np.float64]
Columns: TypeAlias = dict[str, Column]

_CONTROL_KINDS = {lines.Kind.FIELD, lines.Kind.CONTROLS, lines.Kind.HEADER, lines.Kind.OPEN}
_PROSE_CHARS = 150


@dataclass(frozen=True)
class Table:
    rows: Sequence[Passage | Story]
    columns: Mapping[str, Column]
    matches: Sequence[Match]
    apps: Sequence[App]
    app_columns: Mapping[str, Column]  # with one row for each of the applications
    app_numbers: NDArray[np.intp]  # by row


def features(candidates: Candidates, question: Question) -> Table:
    passages, stories, matcher = candidates.passages, candidates.stories, candidates.matcher
    rows: list[Passage | Story] = [*passages, *stories]
    matches = [matcher.match(row.unit.text) for row in rows]
    of_passages = _of_passages(passages, matches, matcher, question)
    of_stories = _of_stories(stories, question)
    columns = {
        **_of_any(rows, matches, candidates),
        **{name: np.pad(each, (0, len(stories))) for name, each in of_passages.items()},
        **{name: np.pad(each, (len(passages), 0)) for name, each in of_stories.items()},
    }
    is_story = np.arange(len(rows)) >= len(passages)
    columns |= {f"story {name}": columns[name] * is_story for name in ("words", "meaning")}
    columns |= _of_neighbours(passages, columns)
    columns |= _of_screens(rows, matches, columns, candidates)
    of_rows = [row.page.screen.app if isinstance(row, Passage) else row.app for row in rows]
    apps = list(dict.fromkeys(of_rows))
    numbers = np.array([apps.index(app) for app in of_rows], np.intp)
    return Table(
        rows, columns, matches, apps, _of_apps(apps, numbers, columns, candidates), numbers
    )


def _of_any(
    rows: Sequence[Passage | Story], matches: Sequence[Match], found: Candidates
) -> Columns:
    matcher, cosines, mentions = found.matcher, found.cosines, found.mentions
    places = [row.page.place if isinstance(row, Passage) else row.fact.places[0] for row in rows]
    titles = {place: matcher.match(searchable_title(place)) for place in set(places)}
    alike = {place: cosines.get(place.topic, 0) for place in titles}
    spoken = {place: mentions.get(place.key, 0) for place in titles}
    own = (match.terms - titles[place].terms for match, place in zip(matches, places, strict=True))
    best = max((match.words for match in matches), default=0) or matcher.strongest
    meanings = [[cosines.get(gist, 0) for gist in row.unit.gists] or [0] for row in rows]
    return {
        "words": _column(match.words for match in matches) / best,
        "synonyms": _column(match.synonyms for match in matches) / max(best, matcher.strongest),
        "title synonyms": _column(titles[p].synonyms for p in places) / max(best, matcher.strongest),
        "own words": _shares(map(matcher.weigh, own)),
        "phrases": _shares((match.phrases for match in matches), matcher.strongest),
        "index score": _column(found.word_scores.get(row.unit.key, 0) for row in rows),
        "meaning": _column(map(max, meanings)),
        "mean meaning": _column(sum(each) / len(each) for each in meanings),
        "gists": np.log1p(_column(len(row.unit.gists) for row in rows)),
        "mentioned": _column(mentions.get(row.unit.key, 0) for row in rows),
        "size": np.log1p(_column(min(len(row.unit.text), 4000) for row in rows) / 200),
        "superseded": _column(row.is_superseded for row in rows),
        "title words": _shares(titles[p].words + titles[p].phrases for p in places),
        "title meaning": _column(alike[place] for place in places),
        "page mentioned": _column(spoken[place] for place in places),
    }


class _Makeup(NamedTuple):
    fields: int
    controls: int
    prose: float  # the share of its lines that are rows or long text
    is_control: tuple[bool, ...]  # by line


@lru_cache(maxsize=8192)  # questions come back to the same screens
def _makeup(part: Unit) -> _Makeup:
    section = section_of(part)
    kinds = [line.kind for line in section.lines]
    sizes = map(len, part.text.split("\n"))
    prose = sum(
        kind is lines.Kind.ROW or (kind is lines.Kind.TEXT and size > _PROSE_CHARS)
        for kind, size in zip(kinds, sizes, strict=False)
    )
    is_control = tuple(kind in _CONTROL_KINDS for kind in kinds)
    return _Makeup(kinds.count(lines.Kind.FIELD), sum(is_control), prose / len(kinds), is_control)


def _of_passages(
    passages: Sequence[Passage], matches: Sequence[Match], matcher: Matcher, question: Question
) -> Columns:
    makeups = [_makeup(each.unit) for each in passages]
    of_apps = grouped(passages, lambda each: each.page.screen.app)
    chrome = {app: Chrome((p.page.screen.kind, p.unit) for p in ps) for app, ps in of_apps.items()}
    interfaces = _interfaces(passages, makeups)
    zones = {zone: _column(each.section.zone is zone for each in passages) for zone in Zone}
    variant = _column(not each.is_usual for each in passages)
    fields = np.log1p(_column(makeup.fields for makeup in makeups))
    asked = [
        m.terms and matcher.match(text).words for m, text in zip(matches, interfaces, strict=False)
    ]
    return {
        "interface words": _shares(words or 0 for words in asked),
        "interface": _column(
            len(t) / len(p.unit.text) for p, t in zip(passages, interfaces, strict=True)
        ),
        "record": _column(each.position in each.showing.view.records for each in passages),
        "prose": _column(makeup.prose for makeup in makeups),
        "fields": fields,
        "form asked": fields * (Cue.FORM in question.cues),
        "controls": np.log1p(_column(makeup.controls - makeup.fields for makeup in makeups)),
        "chrome": _column(
            chrome[p.page.screen.app].holds(p.unit, p.section.zone) for p in passages
        ),
        "frame": zones[Zone.FRAME],
        "overlay": zones[Zone.OVERLAY],
        "message": zones[Zone.MESSAGE],
        "depth": np.log1p(_column(min(each.position, 30) for each in passages) / 5),
        "variant": variant,
        "variant asked": variant * bool({Cue.AFTER, Cue.WHY} & question.cues),
        "screenshot": _column(each.page.likeness for each in passages),
    }


def _interfaces(passages: Sequence[Passage], makeups: Sequence[_Makeup]) -> list[str]:
    """Each passage without the lines that belong to one record: those that no other one has."""
    pages: dict[tuple[Kind, str], set[Hashable]] = defaultdict(set)
    for passage in passages:
        if (kind := passage.page.screen.kind).has_records:
            for text in passage.unit.text.split("\n"):
                pages[kind, text].add(passage.page.place)

    def interface(passage: Passage, makeup: _Makeup) -> str:
        kind, text = passage.page.screen.kind, passage.unit.text
        if passage.section.zone is not Zone.CONTENT or not kind.has_records:
            return text
        flagged = zip(text.split("\n"), makeup.is_control, strict=False)
        return "\n".join(t for t, is_control in flagged if is_control or len(pages[kind, t]) > 1)

    return list(map(interface, passages, makeups))


def _of_stories(stories: Sequence[Story], question: Question) -> Columns:
    facts = [story.fact for story in stories]
    moves = _column(isinstance(fact, Change) and fact.led_to is not None for fact in facts)
    changes = _column(isinstance(fact, Change) for fact in facts)
    pitfalls = _column(isinstance(fact, Pitfall) for fact in facts)
    steps = _column(isinstance(fact, Workflow | Stretch) for fact in facts)
    return {
        "change": changes - moves,
        "move": moves,
        "change asked": changes * (Cue.AFTER in question.cues),
        "pitfall": pitfalls,
        "pitfall asked": pitfalls * (Cue.WHY in question.cues),
        "steps": steps,
        "steps asked": steps * bool({Cue.HOW, Cue.WHY} & question.cues),
        "stretch": _column(isinstance(fact, Stretch) for fact in facts),
        "no steps": _column(isinstance(fact, Workflow) and not fact.steps for fact in facts),
        "succeeded": steps * _column(story.seen.successes / story.seen.runs for story in stories),
    }


def _of_neighbours(passages: Sequence[Passage], columns: Columns) -> Columns:
    """An answer often runs on into the next section, or needs the heading in the one before."""
    rows = {(each.page, each.unit.key): row for row, each in enumerate(passages)}
    beside = np.full((len(columns["words"]), 2), -1)
    for row, each in enumerate(passages):
        parts = each.showing.view.parts
        for side, position in enumerate((each.position - 1, each.position + 1)):
            if 0 <= position < len(parts):
                beside[row, side] = rows.get((each.page, parts[position]), -1)
    return {
        f"{name} beside": np.append(columns[name], 0)[beside].max(axis=1, initial=0)
        for name in ("words", "meaning")
    }


def _of_screens(
    rows: Sequence[Passage | Story], matches: Sequence[Match], columns: Columns, found: Candidates
) -> Columns:
    """A story has the best figures of the screens that it passes."""
    passed = [
        [row.page.screen.kind] if isinstance(row, Passage) else [s.kind for s in row.screens]
        for row in rows
    ]
    number = {kind: n for n, kind in enumerate(dict.fromkeys(k for ks in passed for k in ks))}
    kinds, matcher = list(number), found.matcher
    is_own = (columns["frame"] + columns["chrome"] + columns["record"] == 0)[: len(found.passages)]
    members = grouped(np.flatnonzero(is_own).tolist(), lambda row: passed[row][0])
    own = [members.get(kind, []) for kind in kinds]
    tasks: dict[Kind, float] = defaultdict(float)
    for row in np.flatnonzero(columns["steps"]).tolist():
        for kind in passed[row]:
            tasks[kind] = max(tasks[kind], columns["words"][row] / len(set(passed[row])) ** 0.25)
    visits = _column(sum(sample.runs for sample in kind.samples) for kind in kinds)
    of_kinds = {
        "screen name": _shares(matcher.match(f"{k.name} {k.address}").words for k in kinds),
        "screen meaning": _column(found.cosines.get(descriptions(kind)[1], 0) for kind in kinds),
        "screen words": _shares(
            matcher.weigh(frozenset().union(*(matches[row].terms for row in each))) for each in own
        ),
        "screen's best words": _column(columns["words"][each].max(initial=0) for each in own),
        "screen's best meaning": _column(columns["meaning"][each].max(initial=0) for each in own),
        "screen talked of": _shares(
            np.sqrt(_column(found.talk.get(k, 0) for k in kinds) / visits**0.5)
        ),
        "screen's tasks": _column(tasks[kind] for kind in kinds),
        "screen's visits": np.log(visits),
        "screen's records": np.log(_column(len(kind.places) for kind in kinds)),
    }
    matrix = np.column_stack(list(of_kinds.values()))
    by_row = np.zeros((len(rows), len(of_kinds)))
    by_row[: len(found.passages)] = matrix[[number[ks[0]] for ks in passed[: len(found.passages)]]]
    for row in range(len(found.passages), len(rows)):
        by_row[row] = matrix[[number[kind] for kind in passed[row]]].max(axis=0, initial=0)
    # Many candidates that say the same must not outweigh one that stands alone.
    crowds = [(row.unit.kind, *each[-1:]) for row, each in zip(rows, passed, strict=True)]
    sizes = {crowd: len(each) for crowd, each in grouped(crowds, lambda crowd: crowd).items()}
    crowding = np.log(_column(sizes[crowd] for crowd in crowds))
    return dict(zip(of_kinds, by_row.T, strict=True)) | {"crowd": crowding}


def _of_apps(
    apps: Sequence[App], numbers: NDArray[np.intp], columns: Columns, found: Candidates
) -> Columns:
    fits = [found.affinities[app] for app in apps]
    matching = columns["words"] + 2 * columns["meaning"]
    return {
        **{name: _column(fit[n] for fit in fits) for n, name in enumerate(Affinity._fields)},
        "best match": _column(matching[numbers == n].max() for n in range(len(apps))),
        "screens": np.log(_column(len(app.kinds) for app in apps)),
    }


def _column(values: Iterable[float]) -> Column:
    return np.fromiter(values, np.float64)


def _shares(values: Iterable[float], least: float = 1e-9) -> Column:
    column = _column(values)
    return column / float(column.max(initial=least))
