"""Checks a question, runs a method on it, and holds the result to its budget."""

import time
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from sitelore.evidence import Item, Pack, preface
from sitelore.memory.checks import checked, require_count
from sitelore.memory.vectors import Vectors
from sitelore.methods.method import Method, Request
from sitelore.models.images import read_screenshot
from sitelore.pack.build import pack_tokens
from sitelore.store.backend import Haystack

_MAX_BUDGET = 10**9  # any more means the same, and might not fit an engine's integers


def answer(
    haystack: Haystack,
    vectors: Vectors,
    method: Method[Any],
    question: str,
    image: Path | bytes | None,
    budget: int | None,
    screenshots: int | None,
) -> Pack:
    started = time.perf_counter()
    budget = method.default_budget if budget is None else budget
    screenshots = method.default_screenshots if screenshots is None else screenshots
    question = checked(question, may_be_blank=image is not None)
    require_count("the budget", budget, least=1)
    require_count("the number of screenshots", screenshots, least=0)
    picture = None if image is None else read_screenshot(image)
    room = min(budget, _MAX_BUDGET) - _tokens(vectors.warnings(haystack), [])
    embed = partial(vectors.embed_question, haystack)
    found = method.query(haystack, Request(question, picture, max(room, 1), screenshots, embed))
    warnings = (*found.warnings, *vectors.warnings(haystack))  # the model may have failed just now
    items = list(found.items)
    while items and (tokens := _tokens(warnings, items)) > budget:
        items.pop()
    return Pack(
        question=question,
        items=tuple(items),
        tokens=tokens if items else 0,
        warnings=warnings,
        usage=replace(found.usage, seconds=time.perf_counter() - started),
        failure=found.failure,
        details=found.details,
    )


def _tokens(warnings: Sequence[str], items: Sequence[Item]) -> int:
    """Warnings are printed, so they count."""
    above = [Item(kind="warning", text=text, citations=()) for text in preface(warnings)]
    return pack_tokens([*above, *items])
