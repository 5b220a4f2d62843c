"""The reader: the context that it may see, its prompt, and its answer."""

from bisect import bisect_right
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import structs

from sitelore.bench.prompts import Prompts
from sitelore.bench.questions import Question
from sitelore.bench.records import Answer, ContextItem, Failure, Result, Tokens
from sitelore.bench.running.tokenizer import Estimate
from sitelore.errors import SiteloreError
from sitelore.models.messages import Message, Part, system, user

if TYPE_CHECKING:
    from sitelore.models.chat import Chat

_OFFICIAL_ENVIRONMENTS = ("webarena", "workarena")
_CONTEXT_HEADING = "### Memory context:\n"
_QUESTION_HEADING = "\n\n### Question to answer:\n"


def truncated(result: Result, counter: Estimate, limit: int) -> Result:
    """Keeps the longest prefix of whole items that fits, which may be none."""
    items = kept = result.memory_context
    before = after = counter.count(items)
    if before > limit:
        fitting = bisect_right(range(1, len(items)), limit, key=lambda n: counter.count(items[:n]))
        kept = items[:fitting]
        after = counter.count(kept)
    return structs.replace(
        result,
        memory_context=kept,
        memory_context_original_token_count=before,
        memory_context_token_count=after,
        memory_context_was_truncated=before > limit,
        memory_context_tokens_estimated=not counter.is_exact_for(items),
    )


def system_prompt(prompts: Prompts, question: Question) -> str:
    """The official domains have prompts that name their sites. Other data has a general one."""
    name = f"reader-{question.domain}"
    is_official = (question.environment or "").startswith(_OFFICIAL_ENVIRONMENTS)
    applies = name in prompts.replaced or (is_official and "reader" not in prompts.replaced)
    return prompts[name] if applies and name in prompts.texts else prompts["reader"]


def logged_messages(instructions: str, result: Result) -> list[Message]:
    """The prompt with its images by path, as the official files have it."""
    parts = [
        {"type": "text", "text": part}
        if isinstance(part, str)
        else {"type": "image_path", "image_path": str(part)}
        for part in _parts(result.memory_context, result.question_text, result.question_image)
    ]
    return [system(instructions), {"role": "user", "content": parts}]


def sent_messages(logged: Sequence[Message]) -> list[Message]:
    instructions, turn = logged
    return [instructions, user(*map(_loaded, turn["content"]))]


def read(chat: "Chat", result: Result) -> Answer | Failure:
    key = result.question_id
    try:
        reply = chat.complete(sent_messages(result.prompt_messages))
    except SiteloreError as error:
        return Failure(question_id=key, stage="reader", message=str(error))
    if response := reply.text.strip() or reply.reasoning.strip():
        return Answer(question_id=key, response_raw=response, usage=Tokens.of(reply.usage))
    message = "the reader's reply is empty; check the model, and its max_tokens"
    return Failure(question_id=key, stage="reader", message=message)


def _parts(context: Sequence[ContextItem], question: str, image: str | None) -> list[Part]:
    items = [Path(item["value"]) if item["type"] == "image" else item["value"] for item in context]
    heading = _CONTEXT_HEADING if context else f"{_CONTEXT_HEADING}(empty)"
    return [heading, *items, _QUESTION_HEADING + question, *([Path(image)] if image else [])]


def _loaded(part: dict[str, str]) -> Part:
    return part["text"] if part["type"] == "text" else Path(part["image_path"])
