"""Asks the memory each question, and times it."""

import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from typing import Any

import msgspec

from sitelore.bench import files
from sitelore.bench.folder import RunFolder
from sitelore.bench.memories.contender import Ask, Asked, Context, Ids
from sitelore.bench.questions import Question
from sitelore.bench.records import ContextItem, Entry, Failure, Retrieved
from sitelore.bench.running.plan import Plan
from sitelore.bench.work import Watch
from sitelore.errors import SiteloreError
from sitelore.methods.method import Built
from sitelore.methods.threads import do_each
from sitelore.models.images import read_screenshot
from sitelore.store.screenshots import ScreenshotFolder

BUILD = "memory_build.json"

_files = threading.Lock()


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
