"""What `label` does to a run's labels."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from sitelore.errors import InvalidInput
from sitelore.filters import read_outcome
from sitelore.store.records import Labels
from sitelore.trajectory import parse_outcome, parse_tags, well_formed


@dataclass(frozen=True)
class Relabelling:
    """None keeps a label. "unknown", no tags and an empty site clear one."""

    outcome: str | None
    tags: tuple[str, ...] | None
    site: str | None

    @classmethod
    def of(
        cls, outcome: str | bool | None, tags: Iterable[str] | str | None, site: str | None
    ) -> Self:
        if outcome is None and tags is None and site is None:
            raise InvalidInput("there is nothing to set; give an outcome, tags or a site")
        return cls(
            None if outcome is None else read_outcome(outcome),
            None if tags is None else parse_tags(tags),
            None if site is None else well_formed(site).strip(),
        )

    def __call__(self, labels: Labels) -> Labels:
        return Labels(
            labels.outcome if self.outcome is None else parse_outcome(self.outcome),
            labels.tags if self.tags is None else self.tags,
            labels.site if self.site is None else self.site or None,
        )
