"""Finds every fault in a benchmark's folder: by the official checks, and by what a run needs."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from sitelore.bench import files
from sitelore.bench.dataset import TIERS, Dataset, Question
from sitelore.bench.scoring import Spec, grade
from sitelore.errors import InvalidInput
from sitelore.formats.sources import find_screenshot
from sitelore.formats.stream import read_records
from sitelore.methods.method import Progress, unwatched
from sitelore.models.images import read_screenshot
from sitelore.trajectory import Trajectory, parse_id

_Questions = dict[str, Question | None]  # None: it has an id, but cannot be read


@dataclass(frozen=True)
class _Known:
    domain: Any
    states: int


@dataclass
class Validation:
    """A fault stops or spoils a run; a remark does not."""

    questions: int = 0
    trajectories: int = 0
    tiers: list[str] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)


def validate(dataset: Dataset, screenshots: bool, progress: Progress = unwatched) -> Validation:
    found = Validation()
    known = _trajectories(dataset, found, screenshots, progress)
    questions = _questions(dataset, known, found)
    found.questions, found.trajectories = len(questions), len(known)
    found.tiers = [tier for tier in TIERS if dataset.haystack_path(tier).is_file()]
    for tier in found.tiers:
        path = dataset.haystack_path(tier)
        try:
            faults = list(_haystack_faults(dataset.haystacks(tier), questions, known, found))
            found.faults += [f"{path}: {fault}" for fault in faults]
        except InvalidInput as error:
            found.faults.append(str(error))
    if not found.tiers and dataset.haystack_path(TIERS[0]).parent.exists():
        found.faults.append(f"there is no {dataset.haystack_path(TIERS[0])}")
    elif not found.tiers:
        found.remarks.append("There are no haystacks: Small is every trajectory of a domain.")
    return found


def _objects(path: Path, found: Validation) -> Iterator[tuple[str, dict[str, Any]]]:
    with files.reading(path), path.open("rb") as file:
        for each in read_records(file):
            if each.problem:
                found.faults.append(f"{path}:{each.line}: {each.problem}")
            else:
                yield f"{path}:{each.line}", each.value


def _trajectories(
    dataset: Dataset, found: Validation, screenshots: bool, progress: Progress
) -> dict[str, _Known]:
    known: dict[str, _Known] = {}
    lacking = Counter[str]()
    for place, record in _objects(dataset.trajectories_path, found):
        try:
            key = parse_id(record.get("id"))
            if key in known:
                raise InvalidInput(f"the id {key} is used twice; change one")
            known[key] = _Known(record.get("domain"), 0)
            states = Trajectory.from_dict(record).states
        except InvalidInput as error:
            found.faults.append(f"{place}: {error}")
            continue
        known[key] = _Known(record.get("domain"), len(states))
        lacking["URL"] += sum(not state.url.strip() for state in states)
        lacking["screenshot"] += sum(not state.screenshot for state in states)
        named = [state.screenshot for state in states if state.screenshot and screenshots]
        if missing := [name for name in named if not find_screenshot(name, dataset.root)]:
            found.faults.append(
                f"{place}: {len(missing)} screenshots are missing, such as {missing[0]!s:.200}"
            )
        progress(1, 0)
    found.remarks += [
        f"{number:,} states have no {what}, which the official methods require."
        for what, number in lacking.items()
        if number
    ]
    return known


def _questions(dataset: Dataset, known: dict[str, _Known], found: Validation) -> _Questions:
    questions: _Questions = {}
    for place, row in _objects(dataset.questions_path, found):
        try:
            question = Question.from_row(row, place)
        except InvalidInput as error:
            found.faults.append(str(error))
            questions.setdefault(str(row.get("id")), None)
            continue
        faults = list(_question_faults(question, dataset, known))
        if questions.setdefault(question.id, question) is not question:
            faults.append(f"the id {question.id} is used twice; change one")
        found.faults += [f"{place}: {fault}" for fault in faults]
    if not questions:
        found.faults.append(f"{dataset.questions_path} holds no question")
    return questions


def _question_faults(
    question: Question, dataset: Dataset, known: dict[str, _Known]
) -> Iterator[str]:
    try:
        check_question(question, dataset.image(question))
    except InvalidInput as error:
        yield str(error)
    for run in question.source_runs:
        if run not in known:
            yield f"its source {run} is no trajectory"
    for source in question.source_states:
        if source.trajectory in known and source.state >= known[source.trajectory].states:
            yield f"its source {source.trajectory} has no state {source.state}"


def check_question(question: Question, image: Path | None) -> None:
    """Raises InvalidInput unless the question can be asked and graded."""
    if not question.question.strip():
        raise InvalidInput("the question is blank; put it in words")
    spec = Spec.parse(question.eval_function)
    if not spec.is_judged:
        grade(question.eval_function, question.answer, question.answer)  # which reads its options
    if spec.is_abstention and not question.category.endswith("-abs"):
        raise InvalidInput(f"{spec.name} is for false premises; end the question_type in -abs")
    if image:
        read_screenshot(image)


def _haystack_faults(
    haystacks: dict[str, list[str]],
    questions: _Questions,
    known: dict[str, _Known],
    found: Validation,
) -> Iterator[str]:
    yield from (f"{key} is no question" for key in haystacks if key not in questions)
    unsupported = 0
    for key, question in questions.items():
        if question is None:
            continue
        if not (ids := haystacks.get(key)):
            yield f"question {key} has no haystack"
            continue
        wrong = {
            "is no trajectory": [each for each in ids if each not in known],
            "is there twice": [each for each, times in Counter(ids).items() if times > 1],
            f"is not of the domain {question.domain}": [
                each for each in ids if each in known and known[each].domain != question.domain
            ],
        }
        for cause, members in wrong.items():
            if members:
                more = f" (and {len(members) - 1} more)" if members[1:] else ""
                yield f"in the haystack of {key}, {members[0]} {cause}{more}"
        unsupported += bool(question.sources) and set(ids).isdisjoint(question.source_runs)
    if unsupported:
        found.remarks.append(f"{unsupported:,} haystacks hold none of their question's sources.")
