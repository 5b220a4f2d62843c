"""What the paper's methods have in common: their controller, their embedder, and the floor."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from threading import Lock
from typing import Any, Generic, TypeVar

import msgspec

from sitelore.errors import ModelUnavailable
from sitelore.evidence import Usage
from sitelore.methods.method import Found, Method, NoOptions, Request, Settings
from sitelore.methods.paper.recorded import without_middle
from sitelore.models.messages import Message, Reply, encodable, system, user
from sitelore.models.roles import Models
from sitelore.models.settings import ENDPOINT_PREFIX, NO_EMBEDDER
from sitelore.models.text import text_tokens
from sitelore.models.vectors import Vector
from sitelore.store.backend import Haystack

T = TypeVar("T")

_REPAIR = """\
A program could not use a model's reply. Restate the reply as one JSON object in the form below, \
and write nothing else. Keep what the reply says, and add no facts of your own.

"""
_REPAIRED_CHARS = 12_000

_MAX_CHARS = 40_000
_MAX_TOKENS = 4096
_INSTRUCTION = "Search a web agent's past runs for the memories that help to answer this"


class PaperMethod(Method[Settings]):
    default_budget = 200_000  # the reader's context in the paper
    default_screenshots = 10**6  # as many as the evidence has
    reads_atlas = False


class NoRetrieval(PaperMethod[NoOptions]):
    default_budget = 1  # so that no estimate of a reader's work counts a pack

    def query(self, haystack: Haystack, request: Request) -> Found:
        return Found([])


@dataclass(frozen=True)
class Prompt(Generic[T]):
    instructions: str
    form: str  # an example of the JSON wanted
    parts: Sequence[str | Path]  # text and screenshots
    shape: type[T]
    thinking: bool = True

    @property
    def system_text(self) -> str:
        return f"{self.instructions}\nReply with one JSON object, in this form:\n{self.form}"


class Controller:
    """One piece of work's calls to the model. Threads may share it."""

    def __init__(self, models: Models) -> None:
        self._chat = models.chat("controller")
        self._mutex = Lock()
        self.usage = Usage()

    def ask(self, prompt: Prompt[T]) -> T | None:
        """None if the repair is unusable too. Raises ModelUnavailable if there is no reply."""
        texts = [part for part in prompt.parts if isinstance(part, str)]
        # Some servers take a list of parts only from a model that can see.
        parts = ["\n".join(texts)] if len(texts) == len(prompt.parts) else prompt.parts
        reply = self._complete([system(prompt.system_text), user(*parts)], prompt.thinking)
        try:
            return _read(reply, prompt.shape)
        except ValueError as problem:
            said = (reply.text.strip() or reply.reasoning)[-_REPAIRED_CHARS:]
            complaint = f"What was wrong: {problem}\n\nThe reply:\n{said}"
        if not said.strip():  # a repair of nothing would be an invention, so the task is set again
            repair = [system(prompt.system_text), user(*parts)]
        else:
            repair = [system(_REPAIR + prompt.form), user(complaint)]
        reply = self._complete(repair, thinking=False)
        try:
            return _read(reply, prompt.shape)
        except ValueError:
            return None

    def _complete(self, messages: Sequence[Message], thinking: bool) -> Reply:
        settings: dict[str, Any] = {} if thinking else {"thinking": False}
        reply = self._chat.complete(messages, **settings)
        with self._mutex:
            self.usage += reply.usage
        return reply


def _read(reply: Reply, shape: type[T]) -> T:
    found = reply.json()
    if found is None:
        raise ValueError("it holds no JSON object")
    try:
        return msgspec.convert(encodable(found), shape, strict=False)
    except (msgspec.ValidationError, RecursionError) as error:
        raise ValueError(str(error)) from None


class PaperEmbedder:
    def __init__(self, models: Models, instruct: bool | None) -> None:
        """Unless told, only Qwen's models get the instruction, as they were trained with one."""
        self.name = models.role("embedder").model or NO_EMBEDDER
        if self.name == NO_EMBEDDER:
            raise ModelUnavailable(
                "this method searches by meaning, and the embedder is none; "
                "unset SITELORE_EMBEDDER, or name a model with --embedder-model"
            )
        self.is_local = not self.name.startswith(ENDPOINT_PREFIX)
        self._instruct = "qwen" in self.name.lower() if instruct is None else instruct
        self._models = models

    def documents(self, texts: Sequence[str]) -> Vector:
        """The texts have been `fitted`."""
        try:
            return self._models.embedder().embed(texts)
        except ModelUnavailable as error:
            raise ModelUnavailable(f"cannot use the embedder {self.name}: {error}") from error

    def query(self, text: str) -> Vector:
        text = f"Instruct: {_INSTRUCTION}\nQuery:{text}" if self._instruct else text
        vector: Vector = self.documents([fitted(text)])[0]
        return vector


def fitted(text: str) -> str:
    """A long text loses its middle, and then all but its first tokens."""
    text = without_middle(text, _MAX_CHARS)
    if text_tokens(text) <= _MAX_TOKENS:
        return text
    lengths = range(0, len(text), 64)
    too_long = bisect_right(lengths, _MAX_TOKENS, key=lambda length: text_tokens(text[:length]))
    return text[: lengths[too_long - 1]]
