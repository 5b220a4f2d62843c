"""Which application a question is about, by what each has shown of itself and been asked to do.

People seldom use a site's own name. "Our discussion board" is known by its screens' titles, and a
question with no such opening by the goals of its runs.
"""

import heapq
import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from itertools import islice, pairwise
from statistics import fmean
from typing import NamedTuple
from weakref import WeakKeyDictionary

from sitelore.atlas.apps import App
from sitelore.atlas.gists import gist
from sitelore.atlas.sitemap import SiteMap
from sitelore.models.text import terms
from sitelore.models.vectors import Vector
from sitelore.page.tree import tidy
from sitelore.search.question import Meaning, Question
from sitelore.sites import site_of
from sitelore.store.backend import Haystack
from sitelore.store.records import key_of

_RUNS_READ = 5000
_TEXTS = 100  # goals of one application, and again titles
_NEAREST = 3  # of those
_SMALL_SAMPLE = 3  # texts; a word in the one goal that there is says less than a word in all fifty


class Affinity(NamedTuple):
    """How well a question fits an application."""

    setting: float  # the cosine of its opening with the nearest titles and goals
    tasks: float  # and that of the question proper with the nearest goals
    telling: float  # how common its most telling word is there, and how rare elsewhere
    named: float  # the share that it bears of the applications' names that the question uses
    unnamed: float  # the share of the name in its titles that such a question leaves out


class _Vocabulary(NamedTuple):
    brand: frozenset[str]
    hosts: frozenset[str]
    frame: frozenset[str]  # a shop's footer names its software
    pairs: frozenset[tuple[str, str]]  # terms that stand side by side in its titles
    shares: Mapping[str, float]  # by term: how many of its goals and screens have it
    titles: list[str]  # as gists, and so are goals
    goals: list[str]


_vocabularies: WeakKeyDictionary[SiteMap, dict[App, _Vocabulary]] = WeakKeyDictionary()


def affinities(
    haystack: Haystack, sitemap: SiteMap, question: Question, meaning: Meaning
) -> dict[App, Affinity]:
    if len(sitemap.apps) < 2:
        return dict.fromkeys(sitemap.apps, Affinity(0, 0, 0, 0, 0))
    if sitemap not in _vocabularies:
        _vocabularies[sitemap] = _learn(haystack, sitemap)
    known = _vocabularies[sitemap]
    goals = {goal for each in known.values() for goal in each.goals}
    titles = {title for each in known.values() for title in each.titles}
    of_setting = _cosines(haystack, titles | goals, meaning.setting)
    of_core = _cosines(haystack, goals, meaning.core)
    # A name that is half of what another application's page is called names that page: Acme Watch.
    called = [(pair, v) for pair in question.pairs for v in known.values() if pair in v.pairs]
    things = {term for pair, v in called for term in pair if term not in v.brand | v.hosts}
    scene = question.scene
    asked = (scene - things) & {name for v in known.values() for name in v.brand | v.hosts}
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
    shared = frozenset.intersection(*map(_host_terms, app.sites))
    return [
        site for site in app.sites if (_host_terms(site) - shared) & question.scene
    ] or app.sites


def _host_terms(site: str) -> frozenset[str]:
    name = site.partition(":")[0].rsplit(".", 1)[0]
    return frozenset(filter(str.isalpha, terms(f"{name} {name.replace('-', '')}")))


def _cosines(haystack: Haystack, gists: Collection[str], to: Vector | None) -> dict[str, float]:
    return {} if to is None else haystack.similarities(gists, to)


def _nearest(gists: Iterable[str], cosines: Mapping[str, float]) -> float:
    return fmean(heapq.nlargest(_NEAREST, (cosines[g] for g in gists if g in cosines)) or [0])


def _learn(haystack: Haystack, sitemap: SiteMap) -> dict[App, _Vocabulary]:
    goals: dict[App, set[str]] = defaultdict(set)
    declared = haystack.declared_sites()
    for run in islice(haystack.runs(), _RUNS_READ):
        site = run.labels.site or site_of(next(filter(None, run.hosts), ""), declared)
        if site in sitemap.sites and run.goal:
            goals[sitemap.app_of(site)].add(run.goal)
    return {
        # A draw by hash does not depend on the order of adding.
        app: _vocabulary(
            app, sorted(goals[app], key=key_of)[:_TEXTS], _frame(haystack, sitemap, app)
        )
        for app in sitemap.apps
    }


def _frame(haystack: Haystack, sitemap: SiteMap, app: App) -> str:
    """The text around its busiest screen."""
    screens = (screen for site in app.sites for screen in sitemap.screens(site)[:1])
    if not (screen := max(screens, key=lambda screen: screen.visits.runs, default=None)):
        return ""
    view = sitemap.history(haystack, screen, screen.places[0]).usual.view
    parts = haystack.units([view.parts[position] for position in view.frame])
    return " ".join(part.text for part in parts.values())


def _vocabulary(app: App, goals: list[str], frame: str) -> _Vocabulary:
    samples = [kind.samples[0] for kind in app.kinds[:_TEXTS]]
    screens = (" ".join([s.place.title, s.place.address, *s.fingerprint.names]) for s in samples)
    gists = [gist(tidy(goal)) for goal in goals]
    return _Vocabulary(
        brand=frozenset(terms(app.name)[:3]),
        hosts=frozenset().union(*map(_host_terms, app.sites)),
        frame=frozenset(terms(frame)),
        pairs=frozenset(p for k in app.kinds for at in k.places for p in pairwise(terms(at.title))),
        shares=_shares(gists) | _shares(screens),
        titles=[sample.place.topic for sample in samples],
        goals=gists,
    )


def _shares(texts: Iterable[str]) -> Counter[str]:
    found = [set(terms(text)) for text in texts]
    counts = Counter(term for each in found for term in each)
    return Counter({term: n / (len(found) + _SMALL_SAMPLE) for term, n in counts.items()})
