"""Entries that the controller writes. Each reply is kept under a hash of its model and prompt."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Generic, TypeVar

import msgspec
from msgspec.structs import replace

from sitelore.evidence import Usage
from sitelore.methods.paper.controller import Controller, Prompt
from sitelore.methods.paper.recorded import Recorded
from sitelore.methods.paper.sources import Entry, Source, memo_key, memos
from sitelore.methods.threads import do_each
from sitelore.models.images import image_size
from sitelore.models.messages import RequestRefused
from sitelore.models.roles import Models
from sitelore.models.tokens import image_tokens, text_tokens
from sitelore.store.backend import Backend

T = TypeVar("T")

# The listings of a run are rebuilt when this changes. Raise it with any change to how a run is
# put into a prompt, or to a fallback.
_VERSION = 1
_decode = msgspec.json.Decoder(list[Entry]).decode


@dataclass(frozen=True)
class Task(Generic[T]):
    """One call to the controller."""

    prompt: Prompt[T]
    lighter: Prompt[T]  # for a server that refuses the first
    entries: Callable[[T], list[Entry]]
    fallback: list[Entry]


class Written(Source):
    instructions: ClassVar[str]
    lightened: ClassVar[str]  # the name under which a use of the lighter prompt is counted
    reply_tokens: ClassVar[int]  # a guess, which leaves out any thinking

    def __init__(self, models: Models, images: bool) -> None:
        self._models = models
        self._images = images
        if not models.has("controller"):
            models.chat("controller")  # raises, with the remedy
        # A model is the same wherever it is served.
        described = models.describe("controller").items()
        self._model = {k: v for k, v in described if k not in ("base_url", "tokenizer")}

    @abstractmethod
    def tasks(self, recorded: Recorded) -> Iterable[Task[Any]]: ...

    @property
    def recipe(self) -> str:
        return memo_key(_VERSION, self._model, self.instructions, self._images)

    def screenshot(self, recorded: Recorded, state: int) -> list[Path]:
        shown = self._images and state in recorded.screenshots
        return [recorded.screenshots[state]] if shown else []

    def estimate(self, backend: Backend, recorded: Recorded) -> tuple[Usage, list[Entry]]:
        tasks = self._keyed(recorded)
        known = memos(backend, list(tasks))
        unpaid = [task for key, task in tasks.items() if key not in known]
        tokens = sum(_tokens(task.prompt) for task in unpaid)
        usage = Usage(len(unpaid), tokens, len(unpaid) * self.reply_tokens)
        return usage, [entry for value in known.values() for entry in _decode(value)]

    def entries(
        self, backend: Backend, batch: Sequence[Recorded]
    ) -> tuple[Usage, list[list[Entry]]]:
        keyed = [self._keyed(recorded) for recorded in batch]
        known = memos(backend, [key for tasks in keyed for key in tasks])
        unpaid = {
            key: (recorded.run.id, task)
            for recorded, tasks in zip(batch, keyed, strict=True)
            for key, task in tasks.items()
            if key not in known
        }
        usage = self._pay(backend, unpaid, known) if unpaid else Usage()
        for recorded, tasks in zip(batch, keyed, strict=True):
            # Its own copies, which outlive the run that paid for them.
            backend.put_memos(recorded.run.id, {key: known[key] for key in tasks})
        return usage, [[e for key in tasks for e in _decode(known[key])] for tasks in keyed]

    def _keyed(self, recorded: Recorded) -> dict[str, Task[Any]]:
        def key(prompt: Prompt[Any]) -> str:
            # A screenshot's name is the hash of its content.
            parts = [part.name if isinstance(part, Path) else part for part in prompt.parts]
            return memo_key("reply", self._model, prompt.system_text, parts)

        return {key(task.prompt): task for task in self.tasks(recorded)}

    def _pay(
        self, backend: Backend, unpaid: dict[str, tuple[str, Task[Any]]], known: dict[str, bytes]
    ) -> Usage:
        controller = Controller(self._models)

        def pay(key: str) -> None:
            run_id, task = unpaid[key]
            known[key] = msgspec.json.encode(self._write(controller, run_id, task))
            backend.put_memos(run_id, {key: known[key]})

        do_each(pay, list(unpaid), self._models.role("controller").concurrency)
        return controller.usage

    def _write(self, controller: Controller, run_id: str, task: Task[Any]) -> list[Entry]:
        fallback = ""
        try:
            try:
                reply = controller.ask(task.prompt)
            except RequestRefused:
                if task.lighter == task.prompt:
                    raise
                reply, fallback = controller.ask(task.lighter), self.lightened
        except RequestRefused as error:
            hint = "; for a model that takes no images, add --option images=false" * self._images
            raise RequestRefused(f"no {self.name} for run {run_id}: {error}{hint}") from None
        if reply is None:
            return [replace(entry, fallback=self.name) for entry in task.fallback]
        return [replace(entry, fallback=fallback) for entry in task.entries(reply)]


def _tokens(prompt: Prompt[Any]) -> int:
    return sum(
        image_tokens(*image_size(part)) if isinstance(part, Path) else text_tokens(part)
        for part in (prompt.system_text, *prompt.parts)
    )
