"""What a run is to do, its record of that, and whether it may go on in a folder."""

import platform
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import asdict, dataclass, field
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any

import msgspec
from msgspec import structs

from sitelore.bench import files, folder
from sitelore.bench.dataset import Dataset, Question, Selection
from sitelore.bench.folder import ARGUMENTS, JOURNAL, RESULTS, RunFolder, read_journal
from sitelore.bench.judges import Grader, Prompts
from sitelore.bench.memories import make_contender
from sitelore.bench.memories.contender import Contender, Entrant, Ids
from sitelore.bench.reader import Estimate, counter_for
from sitelore.bench.records import (
    MAX_CONTEXT_TOKENS,
    Answer,
    Arguments,
    Entry,
    Provenance,
    Result,
    Retrieved,
    Verdict,
)
from sitelore.bench.validate import check_question
from sitelore.errors import Conflict, InvalidInput
from sitelore.models.roles import Models
from sitelore.models.settings import public_url
from sitelore.store.screenshots import ScreenshotFolder

_PACKAGES = ("sitelore", "tantivy", "onnxruntime", "tokenizers", "numpy", "openai")
_NOT_IN_A_NAME = re.compile(r"[^A-Za-z0-9._-]+")

_REMEDY = "repeat its settings, or give this run another --name"


@dataclass(frozen=True, kw_only=True)
class Plan:
    dataset: Dataset
    selection: Selection
    entrant: Entrant
    out: Path
    models: Models
    name: str | None = None
    prompts: Prompts = field(default_factory=Prompts.load)
    has_reader: bool = True
    max_context_tokens: int = MAX_CONTEXT_TOKENS
    workers: int = 1

    def __post_init__(self) -> None:
        if self.name is not None and (not self.name or _NOT_IN_A_NAME.search(self.name)):
            raise InvalidInput(f"{self.name!r:.80} is no name; use letters, digits and . _ -")

    @cached_property
    def run_name(self) -> str:
        return self.name or _NOT_IN_A_NAME.sub("-", self.entrant.choice.name)

    @cached_property
    def folder(self) -> RunFolder:
        domain = _NOT_IN_A_NAME.sub("-", self.selection.domain)
        return RunFolder(self.out.absolute() / f"{self.run_name}_{domain}_{self.selection.tier}")

    @cached_property
    def images(self) -> ScreenshotFolder:
        return ScreenshotFolder(self.folder.path / "images")

    @cached_property
    def contender(self) -> Contender:
        workspace = self.folder.path / "memory_workspace"
        return make_contender(self.entrant, self.dataset, self.selection, workspace)

    @property
    def asks_reader(self) -> bool:
        return self.has_reader and not self.contender.traits.answers

    @cached_property
    def grader(self) -> Grader:
        return Grader(self.models, self.prompts)

    @cached_property
    def counter(self) -> Estimate:
        return counter_for(self.models.role("reader") if self.asks_reader else None)

    @cached_property
    def questions(self) -> dict[str, Question]:
        return {question.id: question for question in self.selection.questions}

    def unanswered(self) -> list[Result]:
        return [
            Result.unanswered(i, each, self.dataset.image(each), self.selection.haystacks[each.id])
            for i, each in enumerate(self.selection.questions)
        ]

    def haystack(self, question: Question) -> Ids:
        """An oracle's is only the runs that hold the answer."""
        ids = self.selection.haystacks[question.id]
        if self.contender.traits.oracle:
            ids = [each for each in ids if each in question.source_runs]
        return tuple(ids)

    def check_questions(self) -> None:
        """Finds the faults that would otherwise show only once something has been paid for."""
        for question in self.selection.questions:
            if not self.haystack(question):
                raise InvalidInput(
                    f"question {question.id} has no `sources` in its haystack, which an oracle "
                    "needs; label it, or choose others with --question"
                )
            with files.placed(f"question {question.id}"):
                check_question(question, self.dataset.image(question))

    def check_models(self) -> None:
        if "controller" in self.contender.traits.method_models:
            self.models.chat("controller")
        if self.asks_reader:
            self.models.chat("reader")
        if self.has_reader and any(map(self.grader.calls_judge, self.unanswered())):
            self.models.chat("judge")

    def arguments(self) -> Arguments:
        run, models = self.folder.path, self.models
        return Arguments(
            domain=self.selection.domain,
            questions_path=str(run / folder.QUESTIONS),
            haystack_path=str(run / folder.HAYSTACKS),
            trajectories_path=str(self.dataset.trajectories_path),
            memory_config_path=str(run / folder.MEMORY_CONFIG),
            output_dir=str(run),
            skip_evaluation=not self.has_reader,
            memory_context_max_tokens=self.max_context_tokens,
            prompt_build_max_workers=self.workers,
            **(reader_arguments(models) if self.asks_reader else {}),
            **(judge_arguments(models) if self.has_reader else {}),
            method=self.entrant.choice.name,
            tier=self.selection.tier,
            sitelore=self.provenance(
                has_reader=self.has_reader,
                reader=models.describe("reader") if self.asks_reader else {},
                judge=models.describe("judge") if self.has_reader else {},
                tokenizer=self.counter.name,
                prompts=self.prompts.hashes(),
                replaced_prompts=self.prompts.replaced,
            ),
        )

    def provenance(self, **reading: Any) -> Provenance:
        """Of the memory and the data. `reading` says what became of the packs."""
        dataset, tier, masks = self.dataset, self.selection.tier, self.entrant.masks
        return Provenance(
            name=self.run_name,
            **asdict(self.contender.traits),
            data_revision=dataset.revision,
            data_hashes={
                "questions": files.file_hash(dataset.questions_path),
                "haystacks": files.value_hash(dataset.haystacks(tier)),
                "trajectories": dataset.trajectories_hash,
            },
            data_has_screenshots=dataset.has_screenshots,
            redaction=None if masks is None else files.value_hash(sorted(masks))[:16],
            questions_selected=len(self.selection.questions),
            questions_in_domain=self.selection.questions_in_domain,
            versions={"python": platform.python_version()} | {p: version(p) for p in _PACKAGES},
            **reading,
        )


def reader_arguments(models: Models) -> dict[str, Any]:
    role = models.role("reader")
    return {
        "model": role.model,
        "base_url": role.base_url and public_url(role.base_url),
        "max_completion_tokens": role.max_tokens,
        "reader_max_concurrent_requests": role.concurrency,
        "timeout_seconds": role.timeout,
        "reasoning_effort": role.reasoning_effort,
        "temperature": role.temperature,
        "top_p": role.top_p,
        "top_k": role.top_k,
        "reader_enable_thinking": role.thinking is not False,
    }


def judge_arguments(models: Models) -> dict[str, Any]:
    role = models.role("judge")
    return {
        "evaluator_model": role.model,
        "evaluator_base_url": role.base_url and public_url(role.base_url),
        "evaluator_reasoning_effort": role.reasoning_effort,
        "evaluator_max_completion_tokens": role.max_tokens,
        "evaluator_timeout_seconds": role.timeout,
    }


def resumed(folder: RunFolder, wanted: Arguments, question_ids: Collection[str]) -> Arguments:
    """The arguments to record. A stage that has saved nothing yet may still be changed."""
    if not (folder.path / ARGUMENTS).exists():
        if folder.is_finished or next(read_journal(folder.path / JOURNAL), None):
            raise Conflict(f"{folder.path} has saved work but no {ARGUMENTS}; pass another --name")
        return wanted
    earlier = folder.arguments()
    if earlier.sitelore is None or earlier.sitelore.harness != "sitelore":
        raise Conflict(f"{folder.path} holds a run of the official harness; pass another --name")
    if (folder.path / RESULTS).exists() and not (folder.path / JOURNAL).exists():
        raise Conflict(f"{folder.path} has results but no {JOURNAL}; pass another --name")
    stages, begun = set(), set()
    for entry in read_journal(folder.path / JOURNAL):
        if stage := _stage_of(entry):
            stages.add(stage)
            begun.add(entry.question_id)
    if not begun:
        return wanted
    if changes := [
        change
        for stage in _STAGES
        if stage in stages
        for change in _changes(stage, earlier, wanted)
    ]:
        raise Conflict(f"{folder.path} was run with {', '.join(changes[:4])}; {_REMEDY}")
    if dropped := begun.difference(question_ids):
        raise Conflict(
            f"{folder.path} was run with more questions, such as {min(dropped)}; {_REMEDY}"
        )
    return structs.replace(
        wanted,
        started_at_utc=earlier.started_at_utc,
        prompt_build_max_workers=max(
            earlier.prompt_build_max_workers, wanted.prompt_build_max_workers
        ),
    )


def require_same_memory(folder: RunFolder, earlier: Arguments, wanted: Arguments) -> None:
    if changes := list(_changes(_memory, earlier, wanted)):
        raise Conflict(f"{folder.path} was run with {', '.join(changes[:4])}; {_REMEDY}")


_Stage = Callable[[Arguments, Provenance], dict[str, Any]]


def _memory(arguments: Arguments, ours: Provenance) -> dict[str, Any]:
    return {
        "method": arguments.method,
        "domain": arguments.domain,
        "option": ours.options,
        "budget": ours.budget,
        "screenshots": ours.screenshots,
        "embedder": ours.embedder,
        "the method's": ours.method_models,
        "store-wide statistics": ours.store_wide_statistics,
        "the hash of the": ours.data_hashes,
        "screenshots in the data": ours.data_has_screenshots,
        "redaction": ours.redaction,
        "sitelore": ours.versions.get("sitelore"),
    }


def _reader(arguments: Arguments, ours: Provenance) -> dict[str, Any]:
    return {
        "reader": ours.reader,
        "tokenizer": ours.tokenizer,
        "max context tokens": arguments.memory_context_max_tokens,
        "the prompt": {k: v for k, v in ours.prompts.items() if k.startswith("reader")},
    }


def _judge(arguments: Arguments, ours: Provenance) -> dict[str, Any]:
    prompts = {k: v for k, v in ours.prompts.items() if k.startswith("judge")}
    return {"judge": ours.judge, "the prompt": prompts}


_STAGES = (_memory, _reader, _judge)


def _stage_of(entry: Entry) -> _Stage | None:
    if isinstance(entry, Verdict):
        return _judge if entry.judge else None
    return {Retrieved: _memory, Answer: _reader}.get(type(entry))


def _changes(stage: _Stage, earlier: Arguments, wanted: Arguments) -> Iterator[str]:
    before, after = _settings(stage, earlier), _settings(stage, wanted)
    for name in before | after:
        if before.get(name) != after.get(name):
            yield f"{name} {_shown(before.get(name))} (now {_shown(after.get(name))})"


def _settings(stage: _Stage, arguments: Arguments) -> dict[str, Any]:
    """As they would read back from the file."""
    written = msgspec.json.decode(files.to_json(arguments), type=Arguments)
    return dict(_flat(stage(written, written.sitelore or Provenance(name=""))))


def _flat(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in settings.items():
        if isinstance(value, Mapping):
            yield from _flat(value, f"{prefix}{name} ")
        else:
            yield prefix + name, value


def _shown(value: Any) -> str:
    return "unset" if value is None else f"{value!s:.40}"
