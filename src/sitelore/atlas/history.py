"""Tells a site that has changed from one that merely varies."""

from collections.abc import Sequence

from sitelore.atlas.facts import Layout
from sitelore.store.records import Tally

# Fewer runs than this may have met a passing variant, or an experiment.
CONFIRMING_RUNS = 3


def supersedes(new: Tally, old: Tally) -> bool:
    """Whether something seen again and again gave way, for good, to something else."""
    return min(new.runs, old.runs) >= CONFIRMING_RUNS and new.first > old.last


def change_time(layouts: Sequence[tuple[Layout, Tally]]) -> int | None:
    """When a screen's present controls first stood in place of its earlier ones.

    `layouts` come latest first. It takes a clean break in time, with confirming runs on each side.
    """
    runs = 0
    since = layouts[0][1].first
    for index, (_, tally) in enumerate(layouts):
        if runs >= CONFIRMING_RUNS and tally.last < since:
            present = {layout.controls for layout, _ in layouts[:index]}
            earlier = (seen for layout, seen in layouts[index:] if layout.controls not in present)
            return since if any(seen.runs >= CONFIRMING_RUNS for seen in earlier) else None
        runs += tally.runs
        since = min(since, tally.first)
    return None
