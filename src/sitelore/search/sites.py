"""Which application a question is about, by what each has shown of itself and been asked to do.

People seldom use a site's own name. "Our discussion board" is known by its screens' titles, and a
question with no such opening by the goals of its runs.
"""

import math
from collections.abc import Collection, Iterable, Mapping
from statistics import fmean
from typing import NamedTuple

from sitelore.atlas.chart import App
from sitelore.atlas.sitemap import SiteMap
from sitelore.atlas.vocabulary import host_terms
from sitelore.models.vectors import Vector
from sitelore.search.question import Meaning, Question
from sitelore.store.backend import Haystack

_NEAREST = 3  # of an application's goals, and again of its titles


class Affinity(NamedTuple):
    """How well a question fits an application."""

    setting: float  # the cosine of its opening with the nearest titles and goals
    tasks: float  # and that of the question proper with the nearest goals
    telling: float  # how common its most telling word is there, and how rare elsewhere
    named: float  # the share that it bears of the applications' names that the question uses
    unnamed: float  # the share of the name in its titles that such a question leaves out


def affinities(
    haystack: Haystack, sitemap: SiteMap, question: Question, meaning: Meaning
) -> dict[App, Affinity]:
    if len(sitemap.apps) < 2:
        return dict.fromkeys(sitemap.apps, Affinity(0, 0, 0, 0, 0))
    known = {app: app.vocabulary for app in sitemap.apps}
    goals = {goal for each in known.values() for goal in each.goals}
    titles = {title for each in known.values() for title in each.titles}
    of_setting = _cosines(haystack, titles | goals, meaning.setting)
    of_core = _cosines(haystack, goals, meaning.core)
    scene = question.scene
    names = scene & {name for v in known.values() for name in v.brand | v.hosts}
    # A name that is half of what another application's page is called names that page: Acme Watch.
    pairs = [pair for pair in question.pairs if not names.isdisjoint(pair)]
    called = [(pair, v) for pair in pairs for v in known.values() if v.has_in_a_title(pair)]
    asked = names - {term for pair, v in called for term in pair if term not in v.brand | v.hosts}
    totals = {term: sum(v.shares.get(term, 0) for v in known.values()) or 1 for term in scene}
    return {
        app: Affinity(
            setting=(2 * _nearest(own.titles, of_setting) + _nearest(own.goals, of_setting)) / 3,
            tasks=_nearest(own.goals, of_core),
            telling=max((own.shares.get(t, 0) ** 1.5 / totals[t] for t in scene), default=0),
            named=len(asked & (own.brand | own.hosts | own.frame)) / max(len(asked), 1),
            unnamed=bool(asked) * len(own.brand - scene) / max(len(own.brand), 1),
        )
        for app, own in known.items()
    }


def likelihoods(fits: Mapping[App, Affinity]) -> dict[App, float]:
    """Roughly, as a share of the likeliest. It only steers what is retrieved; ranking is fitted."""
    logs = {app: 5 * fit.setting + 2 * fit.tasks + fit.named for app, fit in fits.items()}
    return {app: math.exp(log - max(logs.values())) for app, log in logs.items()}


def named_sites(app: App, question: Question) -> Collection[str]:
    """Those of its sites that the question names apart from the others; else all of them."""
    shared = frozenset.intersection(*map(host_terms, app.sites))
    return [site for site in app.sites if (host_terms(site) - shared) & question.scene] or app.sites


def _cosines(haystack: Haystack, gists: Collection[str], to: Vector | None) -> dict[str, float]:
    return {} if to is None else haystack.similarities(gists, to)


def _nearest(gists: Iterable[str], cosines: Mapping[str, float]) -> float:
    return fmean(sorted(filter(None, map(cosines.get, gists)))[-_NEAREST:] or [0])
