"""Narrows one call to some of the haystack's sites and screens."""

from collections.abc import Iterable
from typing import Annotated

from msgspec import Meta

from sitelore.atlas.facts import Place, Screen
from sitelore.errors import NotFound
from sitelore.methods.tools.patterns import finder
from sitelore.sites import site_key, site_of
from sitelore.store.backend import Haystack

SiteName = Annotated[str, Meta(description="Only on this site: part of its name, or a URL.")]
ScreenPattern = Annotated[
    str,
    Meta(
        max_length=1000,
        description="Only screens whose title or path matches this pattern, such as `user|group`.",
    ),
]

_SITES_NAMED = 30


class Scope:
    def __init__(self, haystack: Haystack, site: str = "", screen: str = "") -> None:
        self._site, self._screen = site.strip().lower(), screen.strip()
        self._find = finder(self._screen)
        if self._site:  # else a misspelt site would pass for one on which nothing matches
            screens = haystack.tallies([unit.key for unit in haystack.every(Screen.kind())])
            sites = {seen.site for found in screens.values() for seen in found}
            if not any(map(self.has_site, sites)):
                self._site = site_of(site_key(site), haystack.declared_sites()).lower()
            if not any(map(self.has_site, sites)):
                raise no_site(site, sites)

    def __bool__(self) -> bool:
        return bool(self._site or self._screen)

    def __str__(self) -> str:
        return " on those screens" if self._screen else " on that site" if self._site else ""

    def has_site(self, site: str) -> bool:
        return self._site in site.lower()

    def has_place(self, place: Place) -> bool:
        return self._find(place.title) is not None or self._find(place.path) is not None


def no_site(name: str, sites: Iterable[str]) -> NotFound:
    known = ", ".join(sorted(set(sites))[:_SITES_NAMED]) or "none"
    return NotFound(f"there is no site {name!r:.80}; the sites are {known}")


def ending_of(place: Place) -> str:
    """The end of a path, which is the part that tells screens apart."""
    return "/".join(place.path.split("/")[-2:])
