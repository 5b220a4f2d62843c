"""What a goal asks for, in terms of the runs that are known. It holds for every page of a task."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from heapq import nlargest
from itertools import islice

from sitelore.methods.advice.fit import Embed, Fit, Fitter, Plan
from sitelore.methods.advice.look import Look
from sitelore.methods.advice.scripts import Precedent, Repertoire, Script
from sitelore.methods.advice.values import Goal
from sitelore.methods.advice.wording import IDLE, NEGATIONS, VIEW, opposed, senses, senses_in

_NEIGHBOURS = 20
_FITTED = 10  # the runs that are tried for each errand of the goal
_WAYS = 10
_BYSTANDERS = 10
# Chosen on the stored runs of `benchmarks.advice`, to let few goals of other applications pass.
_BAR, _BAR_GROWTH, _MANY, _WORDS, _BAR_WITHOUT_MEANING = 0.38, 0.048, 120, 0.7, 0.42


@dataclass(frozen=True)
class Neighbour:
    """A run with a like goal."""

    run: Precedent
    fit: Fit
    meaning: float  # the cosine of the goals' vectors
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
        self._shared = repertoire.by_words(text)
        nearest = self._nearest(self._shared, _NEIGHBOURS)
        self._most_words = max((self._shared.get(run, 0) for run in nearest), default=0)
        everything = range(len(goal.tokens))
        fits = {run: fitter.fit(everything, run.scripts[0]) for run in nearest[:_FITTED]}
        self.neighbours = [self.neighbour(run, fits.get(run)) for run in nearest]  # nearest first

    def neighbour(self, run: Precedent, fit: Fit | None = None) -> Neighbour:
        whole, words = run.scripts[0], self._shared.get(run, 0)
        said = sum(bool(senses(word) & self.senses) for word in whole.words)
        return Neighbour(
            run,
            fit or Fit(whole, {}),
            self._meanings.get(run.gist, 0),
            words,
            words / (self._most_words or 1),
            said / (len(whole.words) or 1),
            opposed(self.words, whole.words),
        )

    def bystanders(self, look: Look) -> list[Neighbour]:
        """The runs that were on the likest pages, whatever their goals."""
        near = {each.run for each in self.neighbours}
        visits = self._repertoire.visits(self._sites, look.place, look.glimpse)
        runs = (run for run in visits if run not in near)
        return list(map(self.neighbour, islice(runs, _BYSTANDERS)))

    def belongs_on(self, look: Look) -> bool:
        """Whether the goal is for this application: known goals are like it, or the page is."""
        on_page = sum(map(self.rarities.__getitem__, sorted(self.senses & look.senses)))
        on_page /= sum(self.rarities.values()) or 1
        elsewhere = max(self._shared.values(), default=0) - self._most_words
        meaning = max((each.meaning for each in self.neighbours), default=0)
        # The more goals are known, the nearer one of them is by chance.
        bar = _BAR + _BAR_GROWTH * math.log(min(len(self._runs), _MANY) or 1)
        by_words = _WORDS * (self._most_words + on_page - elsewhere)
        return meaning + by_words >= bar * (1 if self.has_meaning else _BAR_WITHOUT_MEANING)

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
