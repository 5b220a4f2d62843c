"""The third stage, which is pure: each row's chance of holding the answer, and that of any.

`python -m benchmarks.fit` writes weights.json, and nobody edits it.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.resources import files
from math import exp, log

import msgspec
import numpy as np
from msgspec import Struct
from numpy.typing import ArrayLike

from sitelore.search.features import Table
from sitelore.search.matching import Column, Matcher

_REASONS = 5
_USUAL_ROWS = 300


class Weights(Struct, frozen=True):
    ranking: dict[str, float]  # by column: the terms of a softmax
    apps: dict[str, float]  # the same, for the choice between applications
    confidence: dict[str, float]  # by sign: the terms of a logistic curve


class Fit(Struct, frozen=True):
    command: str
    questions: dict[str, int]  # by corpus
    with_meaning: Weights
    by_words: Weights  # for a store with no embedder


@dataclass(frozen=True)
class Scores:
    table: Table
    weights: Weights
    chances: Column  # by row; they sum to 1

    def explain(self, row: int) -> str:
        """The columns that set it apart most from the other rows."""
        names, effects = list(self.weights.ranking), self._effects[:, row]
        strongest = np.argsort(-abs(effects), kind="stable")[:_REASONS].tolist()
        return ", ".join(f"{names[column]} {effects[column]:+.1f}" for column in strongest)

    @cached_property
    def _effects(self) -> Column:
        weights = self.weights.ranking
        columns = np.array([self.table.columns[name] for name in weights], np.float64)
        effects: Column = (columns.T - columns.mean(axis=1)) * list(weights.values())
        return effects.T


def fitted_weights(has_meaning: bool) -> Weights:
    return _fit().with_meaning if has_meaning else _fit().by_words


def score(table: Table, weights: Weights) -> Scores:
    """A row's chance is that of its application, times its own among that one's rows."""
    odds = _softmax(table.columns, weights.ranking, len(table.rows))
    totals = np.bincount(table.app_numbers, odds, len(table.apps))
    of_apps = _softmax(app_columns(table, totals), weights.apps, len(table.apps))
    return Scores(table, weights, odds * (of_apps / totals)[table.app_numbers])


def app_columns(table: Table, totals: ArrayLike) -> dict[str, Column]:
    """`totals` are the chances of each application's rows, were all applications alike."""
    return {**table.app_columns, "evidence": np.log(totals)}


def _softmax(columns: Mapping[str, Column], weights: Mapping[str, float], size: int) -> Column:
    logits = np.zeros(size)
    for name, weight in weights.items():
        logits += weight * columns[name]
    odds: Column = np.exp(logits - logits.max(initial=-np.inf))
    return odds / max(float(odds.sum()), 1)


def signs(scores: Scores, matcher: Matcher, budget: int) -> dict[str, float]:
    """What tells whether a pack of this size holds the answer. These are absolute, not shares."""
    table, chances = scores.table, scores.chances
    best = np.argsort(-chances, kind="stable")[:5]
    matched = matcher.share_of(table.matches.terms(best.tolist()))
    # A small store has few rivals for its best row, however little of the question that fits.
    missing_rivals = (1 - matched) * log(max(_USUAL_ROWS / max(len(chances), 1), 1))
    return {
        "base": 1,
        "budget": log(min(max(budget, 500), 64_000) / 8000),
        "meaning": float(table.columns["meaning"][best].max(initial=0)),
        "title meaning": float(table.columns["title meaning"][best].max(initial=0)),
        "words matched": log(matched + 0.05),
        "words known": matcher.share_of(matcher.weights),
        "doubt": float(-(chances * np.log(chances + 1e-12)).sum()) + missing_rivals,
    }


def confidence(signs: Mapping[str, float], weights: Weights) -> float:
    """The chance that the pack holds the evidence for the answer."""
    return 1 / (1 + exp(-sum(weight * signs[name] for name, weight in weights.confidence.items())))


@cache
def _fit() -> Fit:
    return msgspec.json.decode(files(__package__).joinpath("weights.json").read_bytes(), type=Fit)
