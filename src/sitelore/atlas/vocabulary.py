"""The words by which an application can be known: its names, its screens, and its runs' goals."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Self

from msgspec import Struct

from sitelore.atlas.gists import gist
from sitelore.atlas.identity import Pile
from sitelore.models.text import terms
from sitelore.page.tree import tidy
from sitelore.store.records import key_of

_TEXTS = 100  # goals of one application, and again titles
_SMALL_SAMPLE = 3  # texts; a word in the one goal that there is says less than a word in all fifty


class Vocabulary(Struct, array_like=True):
    brand: frozenset[str]
    hosts: frozenset[str]
    frame: frozenset[str]  # a shop's footer names its software
    phrases: str  # the terms of every title, with a space on each side and a title to a line
    shares: dict[str, float]  # by term: how many of its goals and screens have it
    titles: list[str]  # as gists, and so are goals
    goals: list[str]

    @classmethod
    def of(
        cls, name: str, sites: Iterable[str], piles: Sequence[Pile], goals: set[str], frame: str
    ) -> Self:
        samples = [pile.founder.samples[0] for pile in piles[:_TEXTS]]
        screens = (
            " ".join([s.place.title, s.place.address, *s.fingerprint.names]) for s in samples
        )
        # A draw by hash does not depend on the order of adding.
        gists = [gist(tidy(goal)) for goal in sorted(goals, key=key_of)[:_TEXTS]]
        titles = sorted({place.title for pile in piles for place in pile.places})
        return cls(
            brand=frozenset(terms(name)[:3]),
            hosts=frozenset().union(*map(host_terms, sites)),
            frame=frozenset(terms(frame)),
            phrases="\n".join(f" {' '.join(terms(title))} " for title in titles),
            shares=dict(_shares(gists) | _shares(screens)),
            titles=[sample.place.topic for sample in samples],
            goals=gists,
        )

    def has_in_a_title(self, phrase: Iterable[str]) -> bool:
        return f" {' '.join(phrase)} " in self.phrases


def host_terms(site: str) -> frozenset[str]:
    name = site.partition(":")[0].rsplit(".", 1)[0]
    return frozenset(filter(str.isalpha, terms(f"{name} {name.replace('-', '')}")))


def _shares(texts: Iterable[str]) -> Counter[str]:
    found = [set(terms(text)) for text in texts]
    counts = Counter(term for each in found for term in each)
    return Counter({term: n / (len(found) + _SMALL_SAMPLE) for term, n in counts.items()})
