"""The counts of units on one site."""

from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from sitelore.store.backend import Haystack
from sitelore.store.records import Tally, Unit


def seen_on(haystack: Haystack, site: str, units: Iterable[Unit]) -> Iterator[tuple[Unit, Tally]]:
    by_key = {unit.key: unit for unit in units}
    for key, tallies in haystack.tallies(by_key).items():
        yield from ((by_key[key], seen) for seen in tallies if seen.site == site)


def total(tallies: Sequence[Tally]) -> Tally:
    """It cites what the first does. A run that is in two of them counts twice."""
    return replace(
        tallies[0],
        runs=sum(seen.runs for seen in tallies),
        successes=sum(seen.successes for seen in tallies),
        failures=sum(seen.failures for seen in tallies),
        starts=sum(seen.starts for seen in tallies),
        first=min(seen.first for seen in tallies),
        last=max(seen.last for seen in tallies),
    )


def times(seen: Tally) -> str:
    """How often a total was seen, which may be more often than there were runs."""
    return "once" if seen.runs == 1 else f"{seen.runs:,} times"
