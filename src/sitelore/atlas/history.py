"""What runs found of a screen over time, from the tallies of its layouts."""

from collections.abc import Iterable, Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from sitelore.atlas.facts import Layout, Place, View
from sitelore.atlas.samples import grouped
from sitelore.store.records import Tally, moment_of

CONFIRMING_RUNS = 3  # fewer may have met a passing variant, or an experiment

_LAYOUTS_WEIGHED = 5  # the commonest, as the usual view

Layouts = list[tuple[Layout, Tally]]


class Showing(Struct, frozen=True, eq=False):
    """One state of a screen, with the tally of whatever led to it."""

    view: View
    seen: Tally
    cause: str = ""  # the action that brought it about, where that is known


class History(Struct, frozen=True, eq=False):
    """What runs found of one screen at one of its places."""

    visits: Tally
    layouts: Layouts  # one for each set of controls, the latest first
    usual: Showing  # the page as it is found on arrival
    changed_at: int | None  # when it last changed for good
    dissent: Tally | None = None  # the latest runs, if they contradict all before but prove nothing


def total(tallies: Sequence[Tally]) -> Tally:
    """It cites what the first does. A run that is in two of them counts twice."""
    if len(tallies) == 1:
        return tallies[0]
    return replace(
        tallies[0],
        runs=sum(seen.runs for seen in tallies),
        successes=sum(seen.successes for seen in tallies),
        failures=sum(seen.failures for seen in tallies),
        starts=sum(seen.starts for seen in tallies),
        first=min(seen.first for seen in tallies),
        last=max(seen.last for seen in tallies),
    )


def supersedes(new: Tally, old: Tally) -> bool:
    """Whether something seen again and again gave way, for good, to something else."""
    return min(new.runs, old.runs) >= CONFIRMING_RUNS and new.first > old.last


def contradicts(new: Tally, old: Tally) -> bool:
    """Whether something seen more than once may have given way to something else."""
    return old.runs > 1 and new.first > old.last


class Timeline:
    """Tells a screen that has changed from one that merely varies."""

    def __init__(self, place: Place, met: Layouts) -> None:
        # Layouts that differ only in their links and headings are one form.
        latest_first = sorted(met, key=lambda pair: _recency(pair[1]), reverse=True)
        forms = grouped(latest_first, lambda pair: (pair[0].controls, pair[0].overlays)).values()
        self.layouts = [(form[0][0], total([seen for _, seen in form])) for form in forms]
        self.layouts.sort(key=lambda pair: (pair[1].last, pair[1].runs, pair[1].view), reverse=True)
        # Two records, or two parts of a page, may differ though the site has not changed.
        self._is_unsure = place.path.endswith("/*") or met[0][0].is_partial
        since = self.changed_at = None if self._is_unsure else self._change_time()
        current = (pair for pair in self.layouts if since is None or pair[1].last >= since)
        self.current = sorted(current, key=lambda pair: -pair[1].runs)[:_LAYOUTS_WEIGHED]

    def usual(self, views: Mapping[int, View]) -> Showing:
        """Given the views that the current layouts' tallies cite."""
        _, seen = max(self.current, key=lambda p: _usualness(p[0], p[1], views[p[1].view]))
        return Showing(views[seen.view], seen)

    @property
    def dissent(self) -> Tally | None:
        """The latest form, if it lacks what all before had, or adds to what never varied."""
        since = self.changed_at or 0
        plain = [pair for pair in self.layouts if pair[1].last >= since and not pair[0].overlays]
        if self._is_unsure or len(plain) < 2:
            return None
        (latest, seen), *earlier = plain
        new, old = set(latest.controls), [set(layout.controls) for layout, _ in earlier]
        steady, added = set.intersection(*old), new.difference(*old)
        is_loading = not added and 2 * len(new) <= len(steady)
        differs = bool(steady - new) or (bool(added) and len(old) == 1)
        before = total([tally for _, tally in earlier])
        return seen if differs and not is_loading and contradicts(seen, before) else None

    def _change_time(self) -> int | None:
        """It takes a clean break in time, with confirming runs on each side."""
        layouts, runs = self.layouts, 0
        since = layouts[0][1].first
        for index, (_, tally) in enumerate(layouts):
            if runs >= CONFIRMING_RUNS and tally.last < since:
                present = {layout.controls for layout, _ in layouts[:index]}
                earlier = (seen for old, seen in layouts[index:] if old.controls not in present)
                return since if any(seen.runs >= CONFIRMING_RUNS for seen in earlier) else None
            runs += tally.runs
            since = min(since, tally.first)
        return None


def _usualness(layout: Layout, seen: Tally, view: View) -> float:
    """A page caught in mid-load, half filled in or under a dialog is not the usual one."""
    return seen.runs * (1 + len(layout.controls)) / (4 + view.entries) / (1 + 4 * layout.overlays)


def _recency(seen: Tally) -> tuple[int, str, int]:
    return moment_of(seen.last, seen.trajectory), seen.trajectory, seen.state


def latest_total(tallies: Iterable[Tally]) -> Tally:
    every = list(tallies)
    last = max(seen.last for seen in every)
    latest = max((seen for seen in every if seen.last == last), key=_recency)
    return total([latest, *(seen for seen in every if seen is not latest)])
