"""The paper's error analysis: whether a wrong answer is the reader's fault or the memory's."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

from msgspec import Struct

from sitelore.bench import files
from sitelore.bench.dataset import Dataset, EvidenceGroup, Masks, Selection, ability, split_source
from sitelore.bench.folder import QUESTIONS, WHEREABOUTS, RunFolder
from sitelore.bench.haystacks import task_of
from sitelore.bench.metrics import is_found, normalise, text_of
from sitelore.bench.records import Result
from sitelore.bench.scoring import Spec, grade
from sitelore.errors import InvalidInput

READING_ERROR = "reading error"
MISTAKES = (READING_ERROR, "minor miss", "major miss", "gotchas", "premise", "other")

# A model's words about a run. They show no page, so they bring a reader near to no answer.
_RETOLD = ("procedure note", "hint note", "event", "screenshot", "selection")
_CHOICE = re.compile(r"(?:^|\s)\(?([A-Z])[.):]\s+(.+?)(?=\s\(?[A-Z][.):]\s|$)", re.MULTILINE)


class Whereabouts(Struct, frozen=True):
    """What the analysis needs of the trajectories, so that a report needs only a run's folder."""

    data: str = ""  # a hash of what it was read from
    families: dict[str, int] = {}  # by run; runs of one task share a number
    urls: dict[str, str] = {}  # by source, as RUN/STATE


def write_whereabouts(run: RunFolder, dataset: Dataset, selection: Selection, masks: Masks) -> None:
    """For all of the domain's questions, since a run may be given more of them later."""
    questions = [each for each in dataset.questions if each.domain == selection.domain]
    sources = sorted({source for question in questions for source in question.sources})
    data = files.value_hash([dataset.trajectories_hash, sorted(selection.tier_ids), sources, masks])
    if not any(each.sources or each.bearers for each in questions) or _read(run).data == data:
        return
    states: dict[str, list[int]] = {}
    for key, state in map(split_source, sources):
        states.setdefault(key, []).extend([] if state is None else [state])
    numbers: dict[tuple[str, ...], int] = {}
    found = Whereabouts(data, {}, {})
    for raw in dataset.records():
        with suppress(InvalidInput):  # the run itself reports one that it needs
            found.families[raw.id] = numbers.setdefault(task_of(raw.parse()), len(numbers))
            if wanted := states.get(raw.id):
                pages = enumerate(raw.parse(masks).states)
                found.urls.update({f"{raw.id}/{i}": page.url for i, page in pages if i in wanted})
    files.write_json(run.path / WHEREABOUTS, found)


def _read(run: RunFolder) -> Whereabouts:
    path = run.path / WHEREABOUTS
    return files.read_json(path, Whereabouts) if path.is_file() else Whereabouts()


class Labels(Struct, frozen=True):
    """Of a question, as a run's folder keeps it."""

    id: str | None = None
    environment: str | None = None
    evidence: tuple[EvidenceGroup, ...] = ()
    sources: tuple[str, ...] = ()
    bearers: tuple[tuple[str, ...], ...] = ()

    @property
    def runs(self) -> set[str]:
        return {split_source(source)[0] for source in self.sources}.union(*self.bearers)


@dataclass(frozen=True)
class Key:
    """Where the answers to a stored run's questions are, as far as its folder says."""

    labels: Mapping[str | None, Labels]
    whereabouts: Whereabouts

    @classmethod
    def read(cls, run: RunFolder) -> Self:
        path = run.path / QUESTIONS
        labels = files.read_json(path, list[Labels]) if path.is_file() else []
        return cls({each.id: each for each in labels}, _read(run))

    def site(self, result: Result) -> str | None:
        return self.labels.get(result.question_id, Labels()).environment

    def evidence(self, result: Result) -> dict[EvidenceGroup, bool]:
        """Each group that was sought, and whether it is anywhere in the pack."""
        groups = self.labels.get(result.question_id, Labels()).evidence
        text = normalise(text_of(result.memory_context)) if groups else ""
        return {group: is_found(group, text) for group in groups}

    def mistake(self, result: Result) -> str | None:
        """None unless the answer is wrong. Only what was left after truncation counts."""
        if result.score != 0:
            return None
        if (kind := ability(result.category)) in MISTAKES:
            return kind
        labels = self.labels.get(result.question_id, Labels())
        shown = result.memory_citations[: len(result.memory_context)]
        text = text_of(result.memory_context)
        if (
            any(labels.runs & item.runs for item in shown)
            or any(_has_url(text, self.whereabouts.urls.get(each)) for each in labels.sources)
            or result.evidence_recalled
            or _has_gold(text, result)
        ):
            return READING_ERROR
        families = self.whereabouts.families
        wanted = {families[run] for run in labels.runs if run in families}
        if not wanted or (result.memory_context and not shown):
            return "other"
        reached = (run for item in shown if item.kind not in _RETOLD for run in item.runs)
        return "minor miss" if wanted.intersection(map(families.get, reached)) else "major miss"


def _has_url(text: str, url: str | None) -> bool:
    """Whole: a site's home page is the start of all its other addresses."""
    return bool(url and re.search(rf"{re.escape(url)}(?![^\s'\"),\]>])", text))


def _has_gold(text: str, result: Result) -> bool:
    """A letter stands for its option's words. "True" and "false" are on any page."""
    gold, spec = result.answer_gold, Spec.parse(result.eval_function)
    if spec.is_judged or gold.strip().lower() in ("true", "false"):
        return False
    if spec.name.startswith("mc_choice"):
        options, page = dict(_CHOICE.findall(result.question_text)), normalise(text)
        right = [options.get(letter) for letter in re.findall(r"\b[A-Z]\b", gold.upper())]
        return bool(right) and all(each and normalise(each) in page for each in right)
    # Anywhere and in any order, and no box on a page is taken for an answer's.
    unordered = result.eval_function.replace("_ordered", "", 1)
    return grade(unordered, text.replace("\\boxed", " "), gold)
