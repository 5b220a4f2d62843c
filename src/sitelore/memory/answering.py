"""Checks a question, runs a method on it, and holds the result to its budget."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from sitelore.errors import InvalidInput
from sitelore.evidence import Item, Pack, preface
from sitelore.limits import MAX_QUESTION_CHARS
from sitelore.memory.vectors import Vectors
from sitelore.methods.method import Method, Request
from sitelore.models.images import read_screenshot
from sitelore.pack.build import pack_tokens
from sitelore.store.backend import Haystack
from sitelore.trajectory import well_formed

_MAX_BUDGET = 10**9  # any more means the same, and might not fit an engine's integers


def answer(
    haystack: Haystack,
    vectors: Vectors,
    method: Method,
    question: str,
    image: Path | bytes | None,
    budget: int,
    screenshots: int,
) -> Pack:
    question = checked(question, may_be_blank=image is not None)
    _require_count("the budget", budget, least=1)
    _require_count("the number of screenshots", screenshots, least=0)
    picture = None if image is None else read_screenshot(image)
    room = min(budget, _MAX_BUDGET) - _tokens(vectors.warnings(haystack), [])
    embed = partial(vectors.embed_question, haystack)
    items = method(haystack, Request(question, picture, max(room, 1), screenshots, embed))
    warnings = vectors.warnings(haystack)  # the model may have failed just now
    while items and _tokens(warnings, items) > budget:
        items.pop()
    tokens = _tokens(warnings, items) if items else 0
    return Pack(question=question, items=tuple(items), tokens=tokens, warnings=warnings)


def checked(question: str, may_be_blank: bool = False) -> str:
    if not isinstance(question, str) or not (question.strip() or may_be_blank):
        raise InvalidInput("the question is empty; ask it in words")
    if len(question) > MAX_QUESTION_CHARS:
        raise InvalidInput(f"the question is over {MAX_QUESTION_CHARS:,} characters; shorten it")
    return well_formed(question)


def _require_count(what: str, value: int, least: int) -> None:
    if isinstance(value, bool) or not isinstance(value, int) or value < least:
        raise InvalidInput(f"{what} is {value!r}; give a whole number of {least} or more")


def _tokens(warnings: Sequence[str], items: Sequence[Item]) -> int:
    """Warnings are printed, so they count."""
    above = [Item(kind="warning", text=text, citations=()) for text in preface(warnings)]
    return pack_tokens([*above, *items])
