"""Takes a plan through its stages, doing only what its journal lacks."""

import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
from msgspec import structs

from sitelore.bench import files, folder
from sitelore.bench.dataset import Question, ability
from sitelore.bench.diagnosis import write_whereabouts
from sitelore.bench.folder import (
    ARGUMENTS,
    JOURNAL,
    METRICS,
    RESULTS,
    Journal,
    RunFolder,
    read_journal,
)
from sitelore.bench.judges import TYPICAL_ANSWER_TOKENS, Grader
from sitelore.bench.memories.contender import Ask, Asked, Context, Ids
from sitelore.bench.metrics import CHARS_PER_TOKEN, aggregate, recalled, text_of
from sitelore.bench.plan import Plan, resumed
from sitelore.bench.reader import logged_messages, read, sent_messages, system_prompt, truncated
from sitelore.bench.records import Answer, ContextItem, Entry, Failure, Result, Retrieved, Tokens
from sitelore.bench.work import Watch, unseen
from sitelore.errors import SiteloreError
from sitelore.evidence import Usage
from sitelore.methods.method import Built, do_each
from sitelore.models.images import read_screenshot
from sitelore.store.screenshots import ScreenshotFolder

if TYPE_CHECKING:
    from sitelore.models.chat import Chat


BUILD = "memory_build.json"

_files = threading.Lock()

PROMPT_ROWS = "prompt_rows.jsonl"
PROMPT_SUMMARY = "prompt_build_summary.json"

_IN_PROMPT_ROWS = (
    *("index", "stream_index", "question_id", "question_type", "category"),
    *("is_abstention_problem", "eval_function", "question_text", "question_image", "haystack_ids"),
    *("memory_context", "memory_query_duration_seconds", "memory_post_query_duration_seconds"),
    *("memory_post_query_metadata", "memory_context_original_token_count"),
    *("memory_context_token_count", "memory_context_was_truncated"),
    *("answer_gold", "prompt_messages"),
)


class Ledger:
    """Threads may share it, each with its own questions."""

    def __init__(self, unanswered: Iterable[Result], journal: Journal) -> None:
        self._journal = journal
        self.results = replayed(unanswered, journal)

    def save(self, entry: Entry) -> None:
        self._journal.append(entry)
        self.results[entry.question_id] = self.results[entry.question_id].after(entry)

    def answer_and_grade(self, key: str, reader: "Chat", grader: Grader) -> None:
        """Pays only for what is missing."""
        if self.results[key].response_raw is None:
            self.save(read(reader, self.results[key]))
        self.grade(key, grader)

    def grade(self, key: str, grader: Grader) -> None:
        result = self.results[key]
        if result.response_raw is not None and not is_graded(result, grader):
            self.save(grader.verdict(result))


def replayed(unanswered: Iterable[Result], entries: Iterable[Entry]) -> dict[str, Result]:
    """Without their errors, which are to be tried again."""
    results = {result.question_id: result for result in unanswered}
    for entry in entries:
        if entry.question_id in results:
            results[entry.question_id] = results[entry.question_id].after(entry)
    return {
        key: structs.replace(result, error=None, error_stage=None)
        for key, result in results.items()
    }


def is_graded(result: Result, grader: Grader) -> bool:
    """A `bench grade` that was stopped may have left another judge's verdict."""
    return result.score is not None and result.judge == grader.identity(result)


def by_haystack(plan: Plan, questions: Sequence[Question]) -> dict[Ids, list[Question]]:
    groups = defaultdict(list)
    for question in questions:
        groups[plan.haystack(question)].append(question)
    return dict(groups)


def retrieve(
    plan: Plan, questions: Sequence[Question], save: Callable[[Entry], None], watch: Watch
) -> None:
    """Haystacks are filled a few at a time and then asked, so no insert runs beside a query."""
    groups = by_haystack(plan, questions)
    haystacks, left = list(groups), len(questions)
    preparing = plan.contender.prepared(haystacks, watch, lambda b: add_build(plan.folder, b))
    with preparing as hold, watch("Querying", " questions") as progress:

        def advance(done: int, _: int) -> None:
            nonlocal left
            progress(done, left := left - done)

        for start in range(0, len(haystacks), plan.workers):
            with ExitStack() as stack:
                wave = haystacks[start : start + plan.workers]
                asks = {ids: stack.enter_context(hold(ids)) for ids in wave}
                tasks = [(asks[ids], question) for ids in asks for question in groups[ids]]
                do_each(lambda task: save(_query(plan, *task)), tasks, plan.workers, advance)


def add_build(folder: RunFolder, built: Built) -> None:
    """Costs add up. Fallbacks do not, since each build reports those of earlier ones again."""
    with _files:
        earlier = read_build(folder)
        fallbacks = Counter(earlier.fallbacks) | Counter(built.fallbacks)
        files.write_json(folder.path / BUILD, Built(earlier.usage + built.usage, dict(fallbacks)))


def read_build(folder: RunFolder) -> Built:
    path = folder.path / BUILD
    return files.read_json(path, Built) if path.is_file() else Built()


def _query(plan: Plan, ask: Ask, question: Question) -> Retrieved | Failure:
    try:
        image = plan.dataset.image(question)
        sources = question.sources if plan.contender.traits.oracle else ()
        asked = Asked(question.question, image and _kept(image, plan.images), sources)
        started = time.perf_counter()
        context = ask(asked)
        seconds = time.perf_counter() - started
        if context.failure:
            spent = {"usage": asdict(context.usage)} | _details(context)
            return _failure(question, context.failure, **spent)
        items = [_with_image_kept(item, plan.images) for item in context.items]
    except SiteloreError as error:
        return _failure(question, str(error))
    return Retrieved(
        question_id=question.id,
        memory_context=items,
        memory_query_duration_seconds=seconds,
        memory_usage=context.usage,
        memory_details=_details(context),
        memory_warnings=context.warnings,
        memory_citations=tuple(context.citations),
    )


def _failure(question: Question, message: str, /, **details: Any) -> Failure:
    return Failure(question_id=question.id, stage="memory", message=message, details=details)


def _details(context: Context) -> dict[str, Any]:
    details: dict[str, Any] = msgspec.to_builtins(
        dict(context.details), enc_hook=str, str_keys=True
    )
    return details


def _with_image_kept(item: ContextItem, images: ScreenshotFolder) -> ContextItem:
    if item["type"] == "text":
        return item
    return {"type": "image", "value": str(_kept(Path(item["value"]), images))}


def _kept(image: Path, images: ScreenshotFolder) -> Path:
    """A copy in the run's folder, which outlives the memory's own files."""
    screenshot = read_screenshot(image)
    path = images.path(screenshot.name)
    with _files, files.writing(path):
        images.put(screenshot)
    return path


def write_inputs(plan: Plan, memory_type: str, memory_params: dict[str, Any]) -> None:
    run = plan.folder.path
    rows = [_runtime_row(plan, question) for question in plan.selection.questions]
    files.write_json(run / folder.QUESTIONS, rows)
    files.write_json(run / folder.HAYSTACKS, plan.selection.haystacks)
    config = {"memory_type": memory_type, "memory_params": memory_params}
    files.write_json(run / folder.MEMORY_CONFIG, config)
    write_whereabouts(plan.folder, plan.dataset, plan.selection, plan.entrant.masks)


def write_prompts(plan: Plan, results: Sequence[Result]) -> None:
    packed = [result for result in results if result.has_pack]
    files.write_lines(plan.folder.path / PROMPT_ROWS, _prompt_rows(plan, packed))
    summary = {
        "completed_at_utc": files.now(),
        "prompt_row_count": len(packed),
        "question_ids": [result.question_id for result in packed],
        "original_question_ids": list(plan.questions),
        "shuffle_questions_seed": None,
    }
    files.write_json(plan.folder.path / PROMPT_SUMMARY, summary)


def write_results(plan: Plan, results: Sequence[Result]) -> None:
    shared = plan.selection.shared_haystack
    metrics = aggregate(results) | {"shared_haystack": shared is not None}
    if shared is not None:
        metrics["shared_haystack_ids"] = shared
    metrics["memory_build"] = read_build(plan.folder)
    if recall := _recall(results):
        metrics["evidence_recall"] = {"characters": recall_window(plan), **recall}
    plan.folder.write_results(results)
    plan.folder.write_metrics(metrics)


def recall_window(plan: Plan) -> int:
    """Recall counts characters, so that it does not hang on anyone's tokenizer."""
    limit = plan.max_context_tokens
    return CHARS_PER_TOKEN * min(plan.contender.traits.budget or limit, limit)


def _recall(results: Sequence[Result]) -> dict[str, dict[str, float]]:
    groups = defaultdict(list)
    for result in results:
        if result.evidence_recalled is not None:
            for name in ("overall", ability(result.category)):
                groups[name].append(result.evidence_recalled)
    return {
        name: {"count": len(marks), "pct_recalled": sum(marks) / len(marks)}
        for name, marks in groups.items()
    }


def _runtime_row(plan: Plan, question: Question) -> dict[str, Any]:
    row = {key: value for key, value in question.row.items() if key != "image"}
    if image := plan.dataset.image(question):
        row["question"] = {"text": question.question, "image": str(image)}
    return row


def _prompt_rows(plan: Plan, results: Sequence[Result]) -> Iterator[dict[str, Any]]:
    for result in results:
        question = plan.questions[result.question_id]
        yield {name: getattr(result, name) for name in _IN_PROMPT_ROWS} | {
            "question_item": _runtime_row(plan, question),
            "eval_name": question.eval_name,
            "messages": sent_messages(result.prompt_messages),
        }


def check(plan: Plan) -> None:
    """Raises whatever can be known to stop the run, before any work is done."""
    plan.check_questions()
    plan.check_models()
    resumed(plan.folder, plan.arguments(), plan.questions)


def run(plan: Plan, watch: Watch = unseen) -> list[Result]:
    """Every pack is made before the reader starts, so that the reader's load is in no timing."""
    with plan.folder.journal() as journal:
        _begin(plan)
        ledger = Ledger(plan.unanswered(), journal)
        results = ledger.results
        if unasked := [plan.questions[key] for key, each in results.items() if not each.has_pack]:
            retrieve(plan, unasked, ledger.save, watch)
        packed = [key for key, each in results.items() if each.has_pack]
        if plan.has_reader and not plan.asks_reader:
            _grade_packs(plan, ledger, packed)
        with watch("Counting", " packs") as progress:
            for done, key in enumerate(packed, 1):
                results[key] = with_prompt(plan, results[key])
                progress(1, len(packed) - done)
        if not plan.contender.traits.answers:
            write_prompts(plan, list(results.values()))
        if plan.asks_reader:
            reader = plan.models.chat("reader")
            finish = partial(ledger.answer_and_grade, reader=reader, grader=plan.grader)
            ungraded = [key for key in packed if not is_graded(results[key], plan.grader)]
            with watch("Answering", " questions") as progress:
                do_each(finish, ungraded, reader.role.concurrency, progress)
        write_results(plan, list(results.values()))
    return list(results.values())


def _grade_packs(plan: Plan, ledger: Ledger, keys: Sequence[str]) -> None:
    """Of a memory whose pack is its answer."""
    for key in keys:
        if (result := ledger.results[key]).response_raw is None:
            response = text_of(result.memory_context).strip()
            ledger.save(Answer(question_id=key, response_raw=response, usage=Tokens()))
    do_each(partial(ledger.grade, grader=plan.grader), keys, plan.models.role("judge").concurrency)


def with_prompt(plan: Plan, result: Result) -> Result:
    """The result as the reader is to see it, and whether that holds the labelled evidence."""
    if plan.contender.traits.answers:
        return result
    question = plan.questions[result.question_id]
    result = structs.replace(result, memory_context=[_here(plan, i) for i in result.memory_context])
    with files.reading(plan.folder.path / "images"):
        result = truncated(result, plan.counter, plan.max_context_tokens)
    text = text_of(result.memory_context)[: recall_window(plan)]
    return structs.replace(
        result,
        prompt_messages=logged_messages(system_prompt(plan.prompts, question), result),
        evidence_recalled=recalled(question.evidence, text) if question.evidence else None,
    )


def _here(plan: Plan, item: ContextItem) -> ContextItem:
    """The folder may have been moved since the pack was saved."""
    if item["type"] == "text":
        return item
    return {"type": "image", "value": str(plan.images.path(Path(item["value"]).name))}


def _begin(plan: Plan) -> None:
    arguments = resumed(plan.folder, plan.arguments(), plan.questions)
    for stale in (METRICS, RESULTS):  # else a kill could leave them beside newer arguments
        (plan.folder.path / stale).unlink(missing_ok=True)
    files.write_json(plan.folder.path / ARGUMENTS, arguments)
    write_inputs(plan, plan.entrant.choice.name, plan.contender.traits.options)


@dataclass(frozen=True)
class Forecast:
    """A stage is None where the memory is someone's own class, whose costs we cannot know."""

    run: str
    questions: int
    trajectories: int
    haystacks: int
    stages: dict[str, Usage | None]


def forecast(plan: Plan) -> Forecast:
    plan.check_questions()
    resumed(plan.folder, plan.arguments(), plan.questions)
    results = replayed(plan.unanswered(), read_journal(plan.folder.path / JOURNAL)).values()
    unasked = [plan.questions[each.question_id] for each in results if not each.has_pack]
    own = plan.contender.estimate(list(by_haystack(plan, unasked)), len(unasked))
    indexing, queries = own or (None, None)
    stages = {"indexing": indexing, "queries": queries}
    if plan.has_reader:
        unread = (_reading(plan, each) for each in results if each.response_raw is None)
        grader = plan.grader
        ungraded = (grader.estimate(each) for each in results if not is_graded(each, grader))
        stages |= {"reader": sum(unread, Usage()), "judge": sum(ungraded, Usage())}
        if not plan.asks_reader:
            del stages["reader"]
    haystacks = by_haystack(plan, plan.selection.questions)
    trajectories = len(set().union(*haystacks))
    return Forecast(str(plan.folder.path), len(results), trajectories, len(haystacks), stages)


def _reading(plan: Plan, result: Result) -> Usage:
    """A pack that is still to be made is taken to fill its budget."""
    limit = plan.max_context_tokens
    if result.has_pack:
        context = with_prompt(plan, result).memory_context_token_count
    else:
        context = min(plan.contender.traits.budget or limit, limit)
    instructions = system_prompt(plan.prompts, plan.questions[result.question_id])
    rest: list[ContextItem] = [{"type": "text", "value": instructions + result.question_text}]
    if result.question_image:
        rest.append({"type": "image", "value": result.question_image})
    longest = plan.models.role("reader").max_tokens or TYPICAL_ANSWER_TOKENS
    return Usage(1, context + plan.counter.count(rest), min(longest, TYPICAL_ANSWER_TOKENS))
