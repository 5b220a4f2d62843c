"""What a goal asks for, in terms of the runs that are known. It holds for every page of a task."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from heapq import nlargest

from sitelore.methods.advice.fit import Embed, Fit, Fitter, Plan
from sitelore.methods.advice.scripts import Precedent, Repertoire, Script
from sitelore.methods.advice.values import Goal
from sitelore.methods.advice.wording import IDLE, NEGATIONS, VIEW, opposed, senses, senses_in

_NEIGHBOURS = 20
_FITTED = 10  # the runs that are tried for each errand of the goal
_WAYS = 10


@dataclass(frozen=True)
class Neighbour:
    """A run with a like goal."""

    run: Precedent
    fit: Fit
    meaning: float  # the cosine of the goals' vectors
    meaning_lag: float  # behind the nearest
    words: float
    words_share: float  # of the nearest one's
    wording_said: float  # the share of its wording, without values, that the new goal has
    is_opposed: bool


class Intent:
    """`meanings` are the cosines with known goals, by gist; empty in a store with no vectors."""

    def __init__(
        self,
        text: str,
        repertoire: Repertoire,
        sites: Collection[str] | None,
        meanings: Mapping[str, float],
        embed: Embed | None,
    ) -> None:
        self.goal = goal = Goal(text)
        self.has_meaning = bool(meanings)
        said = [word for word in goal.tokens if not word.is_mark and word.folded not in IDLE]
        self.words = [word.folded for word in said if not word.is_quoted]
        self.is_negative = not NEGATIONS.isdisjoint(self.words)
        self.senses = senses_in(" ".join(word.text for word in said))
        self.rarities = {sense: repertoire.rarity(sense) for sense in self.senses}
        self._repertoire, self._sites, self._meanings = repertoire, sites, meanings
        self._runs = repertoire.on(sites)
        fitter = Fitter(goal, repertoire, embed)  # not kept: `embed` reads from a transaction
        self.plan = fitter.plan(self._scripts_for) if goal.errands else Plan()
        self.neighbours = self._neighbours(fitter)

    def _neighbours(self, fitter: Fitter) -> list[Neighbour]:
        """The nearest first."""
        words = self._repertoire.by_words(self.goal.text)
        runs = self._nearest(words, _NEIGHBOURS)
        meanings = [self._meanings.get(run.gist, 0) for run in runs]
        most_words = max((words.get(run, 0) for run in runs), default=0) or 1
        everything = range(len(self.goal.tokens))
        return [
            Neighbour(
                run,
                fitter.fit(everything, whole) if rank < _FITTED else Fit(whole, {}),
                meaning,
                max(meanings) - meaning,
                words.get(run, 0),
                words.get(run, 0) / most_words,
                sum(bool(senses(word) & self.senses) for word in whole.words)
                / (len(whole.words) or 1),
                opposed(self.words, whole.words),
            )
            for rank, (run, meaning) in enumerate(zip(runs, meanings, strict=True))
            for whole in run.scripts[:1]
        ]

    @cached_property
    def strangeness(self) -> float:
        """The share of the goal's ordinary words that none of the nearest goals has."""
        goal = self.goal
        plain = [word.folded for n, word in enumerate(goal.tokens) if not goal.is_evident(n)]
        words = [word for word in plain if word in self.words] or self.words
        known = frozenset().union(*(senses_in(n.run.workflow.goal) for n in self.neighbours))
        return sum(senses(word).isdisjoint(known) for word in words) / (len(words) or 1)

    def _nearest(self, words: Mapping[Precedent, float], most: int) -> list[Precedent]:
        """Runs with one goal on one route count as one, lest they crowd out the rest."""
        likeness = {run: words.get(run, 0) + self._meanings.get(run.gist, 0) for run in self._runs}
        ranked = nlargest(4 * most, filter(likeness.get, likeness), key=likeness.__getitem__)
        distinct = {
            (r.workflow.goal, r.workflow.route, r.seen.site, r.only_failed): r for r in ranked
        }
        return list(distinct.values())[:most]

    def _scripts_for(self, errand: str) -> Sequence[Script]:
        said = senses_in(errand)

        def share_said(script: Script) -> float:
            return sum(bool(senses(word) & said) for word in script.words) / (len(script.words) + 1)

        words = self._repertoire.by_words(errand)
        runs = self._nearest(words, 3 * _FITTED)
        scripts = nlargest(_FITTED, (each for run in runs for each in run.scripts), key=share_said)
        if VIEW in said:
            ways = self._repertoire.ways(self._sites)
            there = (way for way in ways if senses_in(way.destination) & said)
            distinct = {(w.destination, w.stops[0].place, len(w.stops)): w for w in there}
            scripts += nlargest(_WAYS, distinct.values(), key=share_said)
        return scripts
