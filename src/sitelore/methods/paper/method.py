"""What the paper's methods have in common: their controller, their embedder, and the floor."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from copy import copy
from dataclasses import dataclass
from pathlib import Path
from threading import Lock
from typing import Any, Generic, Self, TypeVar

import msgspec

from sitelore.errors import ModelUnavailable
from sitelore.evidence import Usage
from sitelore.filters import Filter
from sitelore.methods.method import Found, Method, NoOptions, Request, Settings
from sitelore.methods.paper.cut import Cut
from sitelore.methods.paper.recorded import Shelf
from sitelore.models.messages import Message, Reply, encodable, system, user
from sitelore.models.roles import Models
from sitelore.models.settings import ENDPOINT_PREFIX, NO_EMBEDDER
from sitelore.models.vectors import Vector
from sitelore.store.backend import Backend, Haystack

T = TypeVar("T")

_REPAIR = """\
A program could not use a model's reply. Restate the reply as one JSON object in the form below, \
and write nothing else. Keep what the reply says, and add no facts of your own.

"""
_REPAIRED_CHARS = 12_000

_INSTRUCTION = "Search a web agent's past runs for the memories that help to answer this"


class PaperMethod(Method[Settings]):
    default_budget = 200_000  # the reader's context in the paper
    default_screenshots = 10**6  # as many as the evidence has
    reads_atlas = False

    _order: Sequence[str] = ()

    def ordered(self, ids: Sequence[str]) -> Self:
        """The method for a haystack whose runs stand in this order, and not in the store's."""
        ordered = copy(self)
        ordered._order = ids
        return ordered

    def shelf(self, haystack: Haystack) -> Shelf:
        return Shelf(haystack, self._order)

    def staged(self, backend: Backend, where: Filter) -> AbstractContextManager[Self]:
        """The method for many queries among these runs, with the work that they share done."""
        return nullcontext(self)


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
    def __init__(self, models: Models, instruct: bool | None, instruction: str | None) -> None:
        """Unless told, only Qwen's models get an instruction, as they were trained with one."""
        self.name = models.role("embedder").model or NO_EMBEDDER
        if self.name == NO_EMBEDDER:
            raise ModelUnavailable(
                "this method searches by meaning, and the embedder is none; "
                "unset SITELORE_EMBEDDER, or name a model with --embedder-model"
            )
        self.is_local = not self.name.startswith(ENDPOINT_PREFIX)
        self.tokenizer = models.role("embedder").tokenizer
        self.fitted = Cut(models.role("embedder"))
        if instruct is None:
            instruct = bool(instruction) or self.fitted.is_qwen
        self._prefix = f"Instruct: {instruction or _INSTRUCTION}\nQuery:" if instruct else ""
        self._models = models

    def documents(self, texts: Sequence[str]) -> Vector:
        """The texts have been `fitted`."""
        try:
            return self._models.embedder().embed(texts)
        except ModelUnavailable as error:
            raise ModelUnavailable(f"cannot use the embedder {self.name}: {error}") from error

    def query(self, text: str) -> Vector:
        vector: Vector = self.documents([self.fitted(self._prefix + text)])[0]
        return vector
