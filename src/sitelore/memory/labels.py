"""What `label` does to a run's labels."""

from collections.abc import Callable, Iterable

from sitelore.errors import InvalidInput
from sitelore.filters import read_outcome
from sitelore.store.records import Labels
from sitelore.trajectory import parse_outcome, parse_tags, well_formed


def relabelling(
    outcome: str | bool | None, tags: Iterable[str] | str | None, site: str | None
) -> Callable[[Labels], Labels]:
    """None keeps a label. "unknown", no tags and an empty site clear one."""
    if outcome is None and tags is None and site is None:
        raise InvalidInput("there is nothing to set; give an outcome, tags or a site")
    new_outcome = None if outcome is None else parse_outcome(read_outcome(outcome))
    new_tags = parse_tags(tags)

    def change(labels: Labels) -> Labels:
        return Labels(
            labels.outcome if outcome is None else new_outcome,
            labels.tags if tags is None else new_tags,
            labels.site if site is None else well_formed(site).strip() or None,
        )

    return change
