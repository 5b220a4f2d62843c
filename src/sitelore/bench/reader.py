"""The reader: the context that it may see, its prompt, and its answer."""

import logging
import math
import re
from bisect import bisect_right
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

from msgspec import structs

from sitelore.bench import files
from sitelore.bench.dataset import Question
from sitelore.bench.download import fetch_model_files
from sitelore.bench.judges import Prompts
from sitelore.bench.records import Answer, ContextItem, Failure, Result, Tokens
from sitelore.cache import cache_folder
from sitelore.errors import ModelUnavailable, SiteloreError
from sitelore.models.images import image_size
from sitelore.models.messages import Message, Part, system, user
from sitelore.models.onnx import TOKENIZER, read_tokenizer
from sitelore.models.settings import Role
from sitelore.models.text import image_tokens, text_tokens
from sitelore.trajectory import well_formed

if TYPE_CHECKING:
    from sitelore.models.chat import Chat

log = logging.getLogger(__name__)

_CONFIG = "tokenizer_config.json"
_TEMPLATE = "chat_template.jinja"
_IMAGE_CONFIG = "preprocessor_config.json"
_REPOSITORY = re.compile(r"\w[\w.-]*/\w[\w.-]*")

_OFFICIAL_ENVIRONMENTS = ("webarena", "workarena")
_CONTEXT_HEADING = "### Memory context:\n"
_QUESTION_HEADING = "\n\n### Question to answer:\n"


class Estimate:
    """Counts with no tokenizer."""

    name: str | None = None

    def count(self, items: Sequence[ContextItem]) -> int:
        return sum(map(_estimate, items))

    def is_exact_for(self, items: Sequence[ContextItem]) -> bool:
        return not items


class ReaderTokenizer(Estimate):
    def __init__(self, name: str, folder: Path) -> None:
        from jinja2.sandbox import ImmutableSandboxedEnvironment

        self.name = name
        self._tokenizer = read_tokenizer(folder)
        config, template = _optional(folder / _CONFIG), folder / _TEMPLATE
        source = template.read_text("utf-8") if template.is_file() else config.get("chat_template")
        if not isinstance(source, str):
            raise ValueError("it has no chat template")
        environment = ImmutableSandboxedEnvironment(
            trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
        )
        marks = {k: _token(v) for k, v in config.items() if k.endswith("_token")}
        self._template = environment.from_string(source, marks | {"raise_exception": _refuse})
        images = _optional(folder / _IMAGE_CONFIG)
        self._grid = ImageGrid(images) if "merge_size" in images else None
        self.count([{"type": "text", "value": "Does the template work?"}])

    def count(self, items: Sequence[ContextItem]) -> int:
        if not items:
            return 0
        images = [item for item in items if item["type"] == "image"]
        content: Any
        if self._grid:  # the template writes one token for an image, and the processor the rest
            content = [{"type": each["type"], each["type"]: each["value"]} for each in items]
            more = sum(self._grid.cells(*image_size(Path(i["value"]))) - 1 for i in images)
        else:
            content = "".join(item["value"] for item in items if item["type"] == "text")
            more = super().count(images)
        turn = [{"role": "user", "content": content}]
        text = well_formed(self._template.render(messages=turn, add_generation_prompt=False))
        return len(self._tokenizer.encode(text, add_special_tokens=False).ids) + more

    def is_exact_for(self, items: Sequence[ContextItem]) -> bool:
        return self._grid is not None or all(item["type"] == "text" for item in items)


class ImageGrid:
    """Qwen's processors scale an image to whole cells, within bounds on its area."""

    def __init__(self, config: dict[str, Any]) -> None:
        area = config.get("size") or {}
        self._side: int = config["patch_size"] * config["merge_size"]
        self._least: int = config.get("min_pixels") or area["shortest_edge"]
        self._most: int = config.get("max_pixels") or area["longest_edge"]

    def cells(self, width: int, height: int) -> int:
        sides = width / self._side, height / self._side
        cells = math.prod(round(side) for side in sides)
        pixels = cells * self._side**2
        if pixels > self._most:
            shrink = math.sqrt(width * height / self._most)
            return math.prod(max(1, math.floor(side / shrink)) for side in sides)
        if pixels < self._least:
            grow = math.sqrt(self._least / (width * height))
            return math.prod(math.ceil(side * grow) for side in sides)
        return cells


def counter_for(reader: Role | None) -> Estimate:
    """The tokenizer that the role names, which must load; else its model's, if that loads."""
    if reader is None or not (reader.model or reader.tokenizer):
        return Estimate()
    if reader.tokenizer:
        return load_tokenizer(reader.tokenizer)
    with suppress(ModelUnavailable):
        return load_tokenizer(reader.model or "")
    log.warning(
        "The tokenizer of %s cannot be loaded, so token counts are estimated. "
        "Name one with --model-option reader.tokenizer=REPOSITORY.",
        reader.model,
    )
    return Estimate()


def load_tokenizer(name: str) -> ReaderTokenizer:
    try:
        if (Path(name) / TOKENIZER).is_file():
            return ReaderTokenizer(name, Path(name))
        if not _REPOSITORY.fullmatch(name):
            raise ValueError(f"it is no repository, nor a folder with {TOKENIZER}")
        folder = cache_folder() / "tokenizers" / name
        if not (folder / TOKENIZER).is_file():
            fetch_model_files(name, folder, TOKENIZER, _CONFIG, _TEMPLATE, _IMAGE_CONFIG)
        return ReaderTokenizer(name, folder)
    except Exception as error:  # the library raises plain exceptions, and a template anything
        cause = str(error).partition(";" if isinstance(error, SiteloreError) else "\n")[0]
        raise ModelUnavailable(
            f"cannot load the tokenizer {name} ({cause:.200}); name a Hugging Face repository or "
            f"a folder with {TOKENIZER} and a chat template"
        ) from None


def _estimate(item: ContextItem) -> int:
    if item["type"] == "text":
        return text_tokens(item["value"])
    return image_tokens(*image_size(Path(item["value"])))


def _optional(path: Path) -> dict[str, Any]:
    return files.read_json(path, dict[str, Any]) if path.is_file() else {}


def _token(given: Any) -> Any:
    return given.get("content") if isinstance(given, dict) else given


def _refuse(message: str) -> NoReturn:
    raise ValueError(message)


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
