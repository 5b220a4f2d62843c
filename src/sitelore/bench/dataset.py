"""A benchmark's folder in the LongMemEval-V2 layout, and the part of it that one run takes."""

import hashlib
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from sitelore.bench import files
from sitelore.bench.questions import Question
from sitelore.errors import InvalidInput
from sitelore.formats.json_stream import read_records
from sitelore.trajectory import parse_id

TIERS = ("small", "medium")
SAMPLE = Path(__file__).parent.parent / "sample"
REVISION = "revision.txt"  # written by `bench download`


@dataclass(frozen=True)
class Selection:
    """Questions of one domain, each with the ids of its haystack in order."""

    domain: str
    tier: str
    questions: Sequence[Question]
    haystacks: Mapping[str, list[str]]

    @cached_property
    def trajectory_ids(self) -> frozenset[str]:
        return frozenset().union(*self.haystacks.values())

    @cached_property
    def shared_haystack(self) -> list[str] | None:
        first, *others = self.haystacks.values()
        return first if all(other == first for other in others) else None


class Dataset:
    def __init__(self, root: Path) -> None:
        self.root = root.absolute()
        self.questions_path = self.root / "questions.jsonl"
        plain, packed = self.root / "trajectories.jsonl", self.root / "trajectories.jsonl.gz"
        self.trajectories_path = packed if packed.is_file() and not plain.is_file() else plain
        for path in (self.questions_path, self.trajectories_path):
            if not path.is_file():
                raise InvalidInput(
                    f"{root} has no {path.name}; name a benchmark's folder, or `sample`, "
                    "or fetch the official one with `sitelore bench download`"
                )

    @cached_property
    def questions(self) -> list[Question]:
        return read_questions(self.questions_path)

    @cached_property
    def domains(self) -> list[str]:
        return list(dict.fromkeys(question.domain for question in self.questions))

    @cached_property
    def revision(self) -> str | None:
        with files.reading(path := self.root / REVISION):
            return path.read_text(errors="replace").strip() if path.is_file() else None

    @cached_property
    def trajectories_hash(self) -> str:
        with files.reading(self.trajectories_path), self.trajectories_path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    def image(self, question: Question) -> Path | None:
        return self.root / question.image if question.image else None

    def haystack_path(self, tier: str) -> Path:
        return self.root / "haystacks" / f"lme_v2_{tier}.json"

    def haystacks(self, tier: str) -> dict[str, list[str]]:
        """With no `haystacks` folder, Small is every trajectory of the question's domain."""
        path = self.haystack_path(tier)
        if path.is_file():
            return files.read_json(path, dict[str, list[str]])
        if tier != "small" or path.parent.exists():
            raise InvalidInput(f"there is no {path}; make the tiers with `sitelore bench build`")
        return {question.id: self._ids_by_domain[question.domain] for question in self.questions}

    def select(
        self, domain: str, tier: str, ids: Collection[str] = (), limit: int | None = None
    ) -> Selection:
        questions = [q for q in self.questions if q.domain == domain and (not ids or q.id in ids)]
        haystacks = self.haystacks(tier)
        if missing := [q.id for q in questions[:limit] if q.id not in haystacks]:
            raise InvalidInput(
                f"question {missing[0]} has no haystack in {self.haystack_path(tier)}; "
                "`sitelore bench validate` lists every fault"
            )
        chosen = questions[:limit]
        return Selection(domain, tier, chosen, {q.id: haystacks[q.id] for q in chosen})

    def records(self) -> Iterator[tuple[str, dict[str, Any]]]:
        """Each trajectory's id and record. Only one is in memory at a time."""
        for place, record in read_objects(self.trajectories_path):
            try:
                yield parse_id(record.get("id")), record
            except InvalidInput as error:
                raise InvalidInput(f"{place}: {error}") from None

    @cached_property
    def _ids_by_domain(self) -> dict[str, list[str]]:
        domains = {key: record.get("domain") for key, record in self.records()}
        return {
            wanted: [key for key, domain in domains.items() if domain in (wanted, None)]
            for wanted in self.domains
        }


def read_questions(path: Path) -> list[Question]:
    questions: dict[str, Question] = {}
    for place, row in read_objects(path):
        question = Question.from_row(row, place)
        if questions.setdefault(question.id, question) is not question:
            raise InvalidInput(f"{place}: the id {question.id} is used twice; change one")
    if not questions:
        raise InvalidInput(f"{path} holds no question; write one on each line")
    return list(questions.values())


def read_objects(path: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each with its `file:line`. A score over part of the data misleads, so a fault stops it."""
    with files.reading(path), path.open("rb") as file:
        for found in read_records(file):
            if found.problem:
                raise InvalidInput(f"{path}:{found.line}: {found.problem}")
            yield f"{path}:{found.line}", found.value
