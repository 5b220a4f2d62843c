"""The second stage, which is pure: one row of named numbers for each passage and each story.

Lexical columns are shares of the best candidate's, so that the weights hold in a store of any size.
docs/architecture.md says what each column means.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import chain
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from sitelore.atlas.chart import App, Kind
from sitelore.atlas.facts import Change, Pitfall, Place, Stretch, Workflow, section_of
from sitelore.atlas.samples import grouped
from sitelore.atlas.screens import searchable_title
from sitelore.atlas.variants import Chrome
from sitelore.page import lines
from sitelore.page.sections import Zone
from sitelore.search.candidates import Candidates, Passage, Story
from sitelore.search.matching import Column, Matches
from sitelore.search.question import Cue, Question
from sitelore.search.sites import Affinity
from sitelore.store.records import Unit

Columns: TypeAlias = dict[str, Column]

_CONTROL_KINDS = (lines.Kind.CONTROLS, lines.Kind.HEADER, lines.Kind.OPEN)
_PROSE_CHARS = 150


class Table(Struct, frozen=True):
    rows: Sequence[Passage | Story]
    columns: Mapping[str, Column]
    matches: Matches
    beside: NDArray[np.intp]  # the rows before and after each on its page; -1 for none
    apps: Sequence[App]
    app_columns: Mapping[str, Column]  # with one row for each of the applications
    app_numbers: NDArray[np.intp]  # by row


def features(candidates: Candidates, question: Question) -> Table:
    passages, stories, matcher = candidates.passages, candidates.stories, candidates.matcher
    rows: list[Passage | Story] = [*passages, *stories]
    matches = matcher.match([row.unit.text for row in rows])
    of_passages = _of_passages(passages, question)
    of_stories = _of_stories(stories, question)
    columns = {
        **_of_any(rows, matches, candidates),
        **{name: np.append(each, np.zeros(len(stories))) for name, each in of_passages.items()},
        **{name: np.append(np.zeros(len(passages)), each) for name, each in of_stories.items()},
    }
    is_story = np.arange(len(rows)) >= len(passages)
    columns |= {f"story {name}": columns[name] * is_story for name in ("words", "meaning")}
    # An answer often runs on into the next section, or needs the heading in the one before.
    beside = _beside(passages, len(rows))
    for name in ("words", "meaning"):
        columns[f"{name} beside"] = np.append(columns[name], 0)[beside].max(axis=1, initial=0)
    columns |= _of_screens(rows, matches, columns, candidates)
    of_rows = [row.page.screen.app if isinstance(row, Passage) else row.app for row in rows]
    apps = list(dict.fromkeys(of_rows))
    numbers = np.array([apps.index(app) for app in of_rows], np.intp)
    return Table(
        rows, columns, matches, beside, apps, _of_apps(apps, numbers, columns, candidates), numbers
    )


def _of_any(rows: Sequence[Passage | Story], matches: Matches, found: Candidates) -> Columns:
    matcher, cosines, mentions = found.matcher, found.cosines, found.mentions
    units = [row.unit for row in rows]
    of_rows = (row.page.place if isinstance(row, Passage) else row.fact.places[0] for row in rows)
    places: dict[Place, int] = {}
    at = np.fromiter((places.setdefault(place, len(places)) for place in of_rows), np.intp)
    titles = matcher.match(list(map(searchable_title, places)))
    best = float(matches.words.max(initial=matcher.strongest))
    meanings = [[cosines.get(gist, 0) for gist in unit.gists] or [0] for unit in units]
    return {
        "words": _shares(matches.words),
        "own words": _shares(((matches.has & ~titles.has[at]) * matches.weights).sum(axis=1)),
        "phrases": _shares(matches.phrases, matcher.strongest),
        "synonyms": matches.synonyms / best,
        "index score": _column(found.word_scores.get(unit.key, 0) for unit in units),
        "meaning": _column(map(max, meanings)),
        "mean meaning": _column(map(sum, meanings)) / _column(map(len, meanings)),
        "gists": np.log1p(_column(len(unit.gists) for unit in units)),
        "mentioned": _column(mentions.get(unit.key, 0) for unit in units),
        "size": np.log1p(np.minimum(_column(len(unit.text) for unit in units), 4000) / 200),
        "superseded": _column(row.is_superseded for row in rows),
        "title words": _shares(titles.words + titles.phrases)[at],
        "title synonyms": titles.synonyms[at] / best,
        "title meaning": _column(cosines.get(place.topic, 0) for place in places)[at],
        "page mentioned": _column(mentions.get(place.key, 0) for place in places)[at],
    }


class _Makeup(NamedTuple):
    fields: int
    controls: int  # other lines of them
    prose: float  # the share of its lines that are rows or long text
    frame: bool
    overlay: bool
    message: bool


@lru_cache(maxsize=1 << 14)  # questions come back to the same screens
def _makeup(part: Unit) -> _Makeup:
    section = section_of(part)
    kinds = [line.kind for line in section.lines]
    sizes = zip(kinds, map(len, part.text.split("\n")), strict=False)
    long = sum(size > _PROSE_CHARS and kind is lines.Kind.TEXT for kind, size in sizes)
    return _Makeup(
        kinds.count(lines.Kind.FIELD),
        sum(map(kinds.count, _CONTROL_KINDS)),
        (long + kinds.count(lines.Kind.ROW)) / len(kinds),
        *(section.zone is zone for zone in (Zone.FRAME, Zone.OVERLAY, Zone.MESSAGE)),
    )


def _of_passages(passages: Sequence[Passage], question: Question) -> Columns:
    makeups = _column(chain.from_iterable(_makeup(each.unit) for each in passages))
    columns = dict(zip(_Makeup._fields, makeups.reshape(-1, len(_Makeup._fields)).T, strict=True))
    of_apps = grouped(passages, lambda each: each.page.screen.app)
    chrome = {app: Chrome((p.page.screen.kind, p.unit) for p in ps) for app, ps in of_apps.items()}
    variant = _column(not each.is_usual for each in passages)
    fields = np.log1p(columns["fields"])
    return columns | {
        "fields": fields,
        "form asked": fields * (Cue.FORM in question.cues),
        "controls": np.log1p(columns["controls"]),
        "record": _column(each.position in each.showing.view.records for each in passages),
        "chrome": _column(
            chrome[p.page.screen.app].holds(p.unit, p.section.zone) for p in passages
        ),
        "variant": variant,
        "variant asked": variant * bool({Cue.AFTER, Cue.WHY} & question.cues),
        "page's visits": np.log(_column(each.page.history.visits.runs for each in passages)),
        "screenshot": _column(each.page.likeness for each in passages),
    }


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


def _beside(passages: Sequence[Passage], size: int) -> NDArray[np.intp]:
    rows = {(each.page, each.unit.key): row for row, each in enumerate(passages)}
    beside = np.full(2 * size, -1)
    beside[: 2 * len(passages)] = [
        rows.get((each.page, unit.key), -1) if unit else -1
        for each in passages
        for unit in each.beside
    ]
    return beside.reshape(size, 2)


def _of_screens(
    rows: Sequence[Passage | Story], matches: Matches, columns: Columns, found: Candidates
) -> Columns:
    """A story has the best figures of the screens that it passes."""
    passed = [
        [row.page.screen.kind] if isinstance(row, Passage) else [s.kind for s in row.screens]
        for row in rows
    ]
    number = {kind: n for n, kind in enumerate(dict.fromkeys(k for ks in passed for k in ks))}
    kinds, matcher = list(number), found.matcher
    numbers = np.array([number[each[0]] for each in passed[: len(found.passages)]], np.intp)
    own = np.flatnonzero(
        (columns["frame"] + columns["chrome"] + columns["record"])[: len(numbers)] == 0
    )

    def best(values: NDArray[Any]) -> Column:
        """Among each screen's own sections."""
        found = np.zeros((len(kinds), *values.shape[1:]))
        np.maximum.at(found, numbers[own], values[own].astype(np.float64))
        return found

    tasks: dict[Kind, float] = defaultdict(float)
    for row in np.flatnonzero(columns["steps"]).tolist():
        for kind in passed[row]:
            tasks[kind] = max(tasks[kind], columns["words"][row] / len(set(passed[row])) ** 0.25)
    visits = _column(kind.visits for kind in kinds)
    of_kinds = {
        "screen name": _shares(matcher.match([f"{k.name} {k.address}" for k in kinds]).words),
        "screen meaning": _column(found.cosines.get(kind.gists[1], 0) for kind in kinds),
        "screen words": _shares((best(matches.has) * matches.weights).sum(axis=1)),
        "screen's best words": best(columns["words"]),
        "screen's best meaning": best(columns["meaning"]),
        "screen talked of": _shares(
            np.sqrt(_column(found.talk.get(k, 0) for k in kinds) / visits**0.5)
        ),
        "screen's tasks": _column(tasks[kind] for kind in kinds),
        "screen's visits": np.log(visits),
        "screen's records": np.log(_column(kind.places for kind in kinds)),
    }
    matrix = np.column_stack(list(of_kinds.values()))
    by_row = np.zeros((len(rows), len(of_kinds)))
    by_row[: len(numbers)] = matrix[numbers]
    for row in range(len(numbers), len(rows)):
        by_row[row] = matrix[[number[kind] for kind in passed[row]]].max(axis=0, initial=0)
    # Many candidates that say the same must not outweigh one that stands alone.
    crowds = [(row.unit.kind, *each[-1:]) for row, each in zip(rows, passed, strict=True)]
    sizes = Counter(crowds)
    crowding = np.log(_column(sizes[crowd] for crowd in crowds))
    return dict(zip(of_kinds, by_row.T, strict=True)) | {"crowd": crowding}


def _of_apps(
    apps: Sequence[App], numbers: NDArray[np.intp], columns: Columns, found: Candidates
) -> Columns:
    fits = [found.affinities[app] for app in apps]
    matching = columns["words"] + columns["synonyms"] + 2 * columns["meaning"]
    return {
        **{name: _column(fit[n] for fit in fits) for n, name in enumerate(Affinity._fields)},
        "best match": _column(matching[numbers == n].max() for n in range(len(apps))),
        "screens": np.log(_column(len(app.kinds) for app in apps)),
    }


def _column(values: Iterable[float]) -> Column:
    return np.fromiter(values, np.float64)


def _shares(column: Column, least: float = 1e-9) -> Column:
    return column / float(column.max(initial=least))
