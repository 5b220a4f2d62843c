"""A benchmark's folder in the LongMemEval-V2 layout: its questions, and a run's part of it."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Self, TypeAlias

from msgspec import Meta, Struct, structs

from sitelore.bench import files
from sitelore.bench.files import convert
from sitelore.errors import InvalidInput
from sitelore.evidence import Citation
from sitelore.formats.redaction import redact
from sitelore.formats.stream import read_records
from sitelore.trajectory import Trajectory, parse_id

CATEGORIES = {
    "static-environment": "static",
    "static-environment-abs": "static-abs",
    "dynamic-environment": "dynamic",
    "dynamic-environment-abs": "dynamic-abs",
    "procedure": "procedure",
    "procedure-abs": "procedure-abs",
    "errors-gotchas": "gotchas",
}
PREMISE_CHECKER = "llm_abstention_checker"

TIERS = ("small", "medium")
SAMPLE = Path(__file__).parent.parent / "sample"
REVISION = "revision.txt"  # written by `bench download`

Masks: TypeAlias = tuple[str, ...] | None  # patterns to mask beside secrets; None masks nothing


class EvidenceGroup(Struct, frozen=True):
    """Phrases that stand in this order, inside a window of `within` characters."""

    phrases: Annotated[tuple[str, ...], Meta(min_length=1)]
    within: int


class Question(Struct, frozen=True, kw_only=True):
    """The official fields, and optional labels.

    A source is `RUN/STATE`, or for a whole run `RUN/trace` or `RUN`. `bearers` lists, for each
    part of the answer, all the runs that hold it. A false premise that no run bears on names
    another question as its `anchor`.
    """

    id: str
    domain: str
    question_type: str
    question: str
    answer: str
    eval_function: str
    image: str | None = None  # from the data's root
    environment: str | None = None
    evidence: tuple[EvidenceGroup, ...] = ()
    sources: tuple[str, ...] = ()
    bearers: tuple[Annotated[tuple[str, ...], Meta(min_length=1)], ...] = ()
    anchor: str | None = None
    row: Mapping[str, Any] = {}  # as it was read, with any other fields

    @classmethod
    def from_row(cls, row: Mapping[str, Any], place: str) -> Self:
        question = convert({**row, "row": {}}, cls, place)
        if question.question_type not in CATEGORIES:
            raise InvalidInput(
                f"{place}: {question.question_type!r:.80} is no question_type; "
                f"use one of {', '.join(CATEGORIES)}"
            )
        return structs.replace(question, row=row)

    @property
    def category(self) -> str:
        return CATEGORIES[self.question_type]

    @property
    def eval_name(self) -> str:
        return scorer_name(self.eval_function)

    @property
    def is_abstention(self) -> bool:
        """Officially the scorer decides this, and not the type."""
        return self.eval_name == PREMISE_CHECKER

    @property
    def source_runs(self) -> list[str]:
        return list(dict.fromkeys(split_source(source)[0] for source in self.sources))

    @property
    def source_states(self) -> list[Citation]:
        """Those sources that name a state."""
        places = map(split_source, self.sources)
        return [Citation(run, state) for run, state in places if state is not None]


def scorer_name(eval_function: str) -> str:
    return eval_function.partition("|")[0].strip()


def ability(category: str) -> str:
    """static, dynamic, procedure, gotchas or premise."""
    return "premise" if category.endswith("-abs") else category


def split_source(source: str) -> tuple[str, int | None]:
    run, _, state = source.rpartition("/")
    return (run, int(state)) if run and state.isdecimal() else (source.removesuffix("/trace"), None)


@dataclass(frozen=True)
class Selection:
    """Questions of one domain, each with the ids of its haystack in order."""

    domain: str
    tier: str
    questions: Sequence[Question]
    haystacks: Mapping[str, list[str]]
    tier_ids: frozenset[str]  # of all the domain's haystacks, whichever questions were chosen
    questions_in_domain: int

    @cached_property
    def shared_haystack(self) -> list[str] | None:
        first, *others = self.haystacks.values()
        return first if all(other == first for other in others) else None


@dataclass(frozen=True)
class Raw:
    """A trajectory as the file has it. `place` is `file:line`."""

    id: str
    record: dict[str, Any]
    place: str

    def parse(self, masks: Masks = None) -> Trajectory:
        with files.placed(self.place):
            trajectory = Trajectory.from_dict(self.record)
            return trajectory if masks is None else redact(trajectory, masks)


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

    def without_false_premises(self, wanted: Collection[str]) -> Self:
        """`wanted` are the ids of questions that must not go."""
        narrowed = copy(self)
        narrowed.questions = [q for q in self.questions if ability(q.category) != "premise"]
        gone = {q.id for q in self.questions} - {q.id for q in narrowed.questions}
        if named := gone.intersection(wanted) or (set() if narrowed.questions else gone):
            raise InvalidInput(
                f"question {min(named)} has a false premise, and this method takes only true "
                "ones; choose others"
            )
        return narrowed

    @cached_property
    def domains(self) -> list[str]:
        return list(dict.fromkeys(question.domain for question in self.questions))

    @cached_property
    def revision(self) -> str | None:
        with files.reading(path := self.root / REVISION):
            return path.read_text(errors="replace").strip() if path.is_file() else None

    @cached_property
    def trajectories_hash(self) -> str:
        return files.file_hash(self.trajectories_path)

    @property
    def has_screenshots(self) -> bool:
        return (self.root / "screenshots").is_dir()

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
        questions = [question for question in self.questions if question.domain == domain]
        haystacks = self.haystacks(tier)
        if missing := [question.id for question in questions if not haystacks.get(question.id)]:
            raise InvalidInput(
                f"question {missing[0]} has no haystack in the {tier} tier; "
                "`sitelore bench validate` lists every fault"
            )
        chosen = [question for question in questions if not ids or question.id in ids][:limit]
        return Selection(
            domain,
            tier,
            chosen,
            haystacks={question.id: haystacks[question.id] for question in chosen},
            tier_ids=frozenset().union(*(haystacks[question.id] for question in questions)),
            questions_in_domain=len(questions),
        )

    def selections(
        self, tier: str, domain: str | None, ids: Collection[str], limit: int | None
    ) -> list[Selection]:
        """One for each domain that has any of the questions."""
        if domain is not None and domain not in self.domains:
            raise InvalidInput(
                f"no question is of the domain {domain!r:.80}; choose {' or '.join(self.domains)}"
            )
        domains = [domain] if domain else self.domains
        if unknown := set(ids) - {q.id for q in self.questions if q.domain in domains}:
            raise InvalidInput(
                f"there is no question {min(unknown)!r:.80} in {' or '.join(domains)}; "
                f"{self.questions_path} has the ids"
            )
        selections = (self.select(each, tier, ids, limit) for each in domains)
        return [selection for selection in selections if selection.questions]

    def records(self) -> Iterator[Raw]:
        """Only one trajectory is in memory at a time."""
        for place, record in read_objects(self.trajectories_path):
            with files.placed(place):
                key = parse_id(record.get("id"))
            yield Raw(key, record, place)

    def records_of(self, ids: Collection[str]) -> Iterator[Raw]:
        """In the file's order. Reading stops at the last of them."""
        left, records = set(ids), self.records()
        while left:
            if (raw := next(records, None)) is None:
                raise InvalidInput(
                    f"{self.trajectories_path} has no trajectory {min(left)}, which a haystack "
                    "names; `sitelore bench validate` lists every fault"
                )
            if raw.id in left:
                left.remove(raw.id)
                yield raw

    @cached_property
    def _ids_by_domain(self) -> dict[str, list[str]]:
        domains = {raw.id: raw.record.get("domain") for raw in self.records()}
        return {
            wanted: [key for key, domain in domains.items() if domain in (wanted, None)]
            for wanted in self.domains
        }


def read_questions(path: Path, **defaults: Any) -> list[Question]:
    questions: dict[str, Question] = {}
    for place, row in read_objects(path):
        question = Question.from_row(defaults | row, place)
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
