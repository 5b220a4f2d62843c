"""A labelled corpus in the LongMemEval-V2 layout, with a store for each of its domains."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from functools import cached_property
from pathlib import Path
from typing import Any

from sitelore.bench.files import read_lines
from sitelore.filters import EVERYTHING
from sitelore.formats.files import read_paths
from sitelore.formats.sources import Source
from sitelore.memory.engine import Engine
from sitelore.trajectory import Trajectory

Question = dict[str, Any]

STORES = Path("build/stores")


# Where pages are titled after records, the third that is set aside was drawn by screen, once.
_DRAWN = json.loads(Path(__file__).with_name("set_aside.json").read_text())


def application(question: Question) -> str:
    return question["environment"].removeprefix("webarena-")


class Corpus:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.name = folder.resolve().name

    @cached_property
    def questions(self) -> list[Question]:
        return list(read_lines(self.folder / "questions.jsonl", Question))

    @cached_property
    def trajectories(self) -> dict[str, Trajectory]:
        return {source.trajectory.id: source.trajectory for source in self.sources()}

    @cached_property
    def set_aside(self) -> list[Question]:
        """A third of the questions. Those whose source pages have one title stay together."""
        if drawn := _DRAWN.get(self.name):
            return [q for q in self.questions if _digest(q["id"]).hex()[:8] in drawn]
        by_page = defaultdict(list)
        for question in self.questions:
            by_page[self._source_title(question)].append(question)
        aside: list[Question] = []
        for title in sorted(by_page, key=_digest):
            if 3 * len(aside) < len(self.questions):
                aside += by_page[title]
        return aside

    @property
    def tuning(self) -> list[Question]:
        return [question for question in self.questions if question not in self.set_aside]

    @cached_property
    def training(self) -> list[Question]:
        """The tuning questions, and any that were written only to fit the weights."""
        extra = self.folder / "training.jsonl"
        return [*self.tuning, *(read_lines(extra, Question) if extra.exists() else ())]

    @cached_property
    def domains(self) -> list[str]:
        return sorted({question["domain"] for question in self.questions})

    def sources(self) -> Iterator[Source]:
        for source in read_paths([self.folder]):
            if not isinstance(source, Source):
                raise SystemExit(str(source))
            yield source

    def store(self, domain: str) -> Path:
        return STORES / self.name / domain

    def image(self, question: Question) -> Path | None:
        return self.folder / question["image"] if question.get("image") else None

    def build_stores(self) -> None:
        """Adds what is missing and derives the rest again, which keeps the vectors already made."""
        for domain in self.domains:
            sources = (s for s in self.sources() if s.trajectory.to_dict()["domain"] == domain)
            with closing(Engine(self.store(domain), create=True)) as engine:
                engine.vectors.adopt()
                if engine.runs(EVERYTHING):
                    engine.reindex()
                engine.add(sources, replace=True)

    def _source_title(self, question: Question) -> str:
        trajectory, _, state = question["sources"][0].partition("/")
        text = self.trajectories[trajectory].states[int(state) if state.isdigit() else 0].text
        return text.partition("\n")[0].partition(", ")[0]


def _digest(text: str) -> bytes:
    return hashlib.sha256(text.encode()).digest()
