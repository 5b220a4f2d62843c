"""Narrows a query, a listing or a `forget` to some of a store's runs."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, datetime
from typing import Self, TypeAlias, TypedDict

from sitelore.errors import InvalidInput
from sitelore.sites import site_key
from sitelore.trajectory import parse_id, parse_outcome, parse_tags, parse_time, well_formed

Time: TypeAlias = datetime | date | str | float
Ids: TypeAlias = Iterable[str | int] | str | int

UNKNOWN_OUTCOME = "unknown"

_DAY = re.compile(r"\s*\d{4}[-/]?\d\d[-/]?\d\d\s*")


class Conditions(TypedDict, total=False):
    """The keyword arguments that narrow by something other than id."""

    site: str | None
    tag: Iterable[str] | str | None
    outcome: str | bool | None
    since: Time | None
    until: Time | None


@dataclass(frozen=True)
class Filter:
    """A run passes if it meets every condition that is set. An empty `ids` passes none."""

    ids: frozenset[str] | None = None
    site: str | None = None
    tags: tuple[str, ...] = ()
    outcome: str | None = None
    since: datetime | None = None
    until: datetime | None = None

    @classmethod
    def of(
        cls,
        ids: Ids | None = None,
        *,
        site: str | None = None,
        tag: Iterable[str] | str | None = None,
        outcome: str | bool | None = None,
        since: Time | None = None,
        until: Time | None = None,
    ) -> Self:
        if isinstance(ids, str | int):
            ids = [ids]
        tags = [tag] if isinstance(tag, str) else list(tag or ())
        # An unset shell variable must not widen a `forget`.
        if "" in tags or (site is not None and not site.strip()):
            raise InvalidInput("the site or tag to filter by is empty; name one, or leave it out")
        return cls(
            ids=None if ids is None else frozenset(map(parse_id, ids)),
            site=site and site_key(well_formed(site)),
            tags=parse_tags(tags),
            outcome=None if outcome is None else read_outcome(outcome),
            since=None if since is None else parse_time(since),
            until=None if until is None else _end_of(until),
        )


EVERYTHING = Filter()


def read_outcome(value: str | bool) -> str:
    """An outcome that a user typed, where a misspelling must not pass for "unknown"."""
    outcome = parse_outcome(value)
    if outcome is None and str(value).lower() != UNKNOWN_OUTCOME:
        raise InvalidInput(f"{value!r} is not an outcome; use success, failure or unknown")
    return outcome or UNKNOWN_OUTCOME


def _end_of(time: Time) -> datetime:
    """A date with no time of day includes that whole day."""
    is_day = type(time) is date or (isinstance(time, str) and bool(_DAY.fullmatch(time)))
    moment = parse_time(time)
    return datetime.combine(moment, datetime.max.time(), moment.tzinfo) if is_day else moment
