"""Asks the controller for JSON of a given shape, and has an unusable reply repaired once."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from threading import Lock
from typing import Any, Generic, TypeVar

import msgspec

from sitelore.evidence import Usage
from sitelore.models.messages import Message, Reply, encodable, system, user
from sitelore.models.roles import Models

T = TypeVar("T")

_REPAIR = """\
A program could not use a model's reply. Restate the reply as one JSON object in the form below, \
and write nothing else. Keep what the reply says, and add no facts of your own.

"""
_REPAIRED_CHARS = 12_000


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
