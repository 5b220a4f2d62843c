"""The stores that runs make, each named by all that it holds, so that other runs can share it."""

import logging
import math
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from sitelore.bench.dataset import Dataset, Masks
from sitelore.bench.files import value_hash
from sitelore.bench.work import Watch
from sitelore.errors import InvalidInput, ModelUnavailable
from sitelore.evidence import Usage
from sitelore.filters import EVERYTHING
from sitelore.formats.files import Source
from sitelore.memory.adding import add_all
from sitelore.memory.engine import Engine
from sitelore.memory.parallel import workers_for
from sitelore.methods.method import Progress
from sitelore.models.tokens import text_tokens

log = logging.getLogger(__name__)

_TEXTS_A_CALL = 64  # as the endpoint's client sends them


@dataclass(frozen=True)
class Store:
    """It holds these trajectories and no other, so no earlier run can sway its ranking."""

    parent: Path
    dataset: Dataset
    ids: frozenset[str]
    embedder: str
    masks: Masks

    @property
    def path(self) -> Path:
        data = self.dataset
        contents = (data.trajectories_hash, data.has_screenshots, sorted(self.ids), self.embedder)
        return self.parent / value_hash((*contents, self.masks))[:16]

    def open(self) -> closing[Engine]:
        return closing(Engine(self.path, create=True, embedder=self.embedder))

    def fill(self, engine: Engine, watch: Watch) -> None:
        """Adds what is missing. Calls no model."""
        missing = self.ids.difference(engine.ids(EVERYTHING))
        if not missing:
            return
        engine.vectors.adopt()
        with watch("Adding", " runs") as progress:
            report = add_all(
                engine.backend,
                self._sources(missing, progress),
                replace=False,
                screenshots=True,
                workers=workers_for([self.dataset.trajectories_path]),
            )
        if report.problems:
            raise InvalidInput(str(report.problems[0]))
        if report.unreadable_screenshots:
            log.warning(
                "%d screenshots could not be read, and the run goes on without them.",
                report.unreadable_screenshots,
            )

    def embed(self, engine: Engine, watch: Watch) -> None:
        with watch("Embedding", " texts") as progress:
            engine.vectors.catch_up(progress)
        with engine.backend.read(EVERYTHING) as haystack:
            if engine.vectors.waiting(haystack):  # a score by words alone would pass for this one's
                raise ModelUnavailable(
                    f"the embedder {self.embedder} is unavailable; repeat the command once it "
                    "works, or pass --embedder none"
                )

    def _sources(self, ids: frozenset[str], progress: Progress) -> Iterator[Source]:
        for done, raw in enumerate(self.dataset.records_of(ids), 1):
            yield Source(raw.parse(self.masks), raw.place, self.dataset.root)
            progress(1, len(ids) - done)


def embedding_cost(engine: Engine) -> Usage:
    """Of the texts that wait for their vectors."""
    with engine.backend.read(EVERYTHING) as haystack:
        gists = haystack.unembedded(haystack.lag())
    return Usage(math.ceil(len(gists) / _TEXTS_A_CALL), sum(map(text_tokens, gists)))
