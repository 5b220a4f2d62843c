"""What the aids share: a new file to write, and beside it the replies that have been paid for."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from sitelore.bench import files
from sitelore.bench.build import REVIEW
from sitelore.bench.dataset import Question
from sitelore.bench.work import Watch
from sitelore.errors import Conflict
from sitelore.methods.method import do_each
from sitelore.methods.paper.method import Controller, Prompt
from sitelore.models.roles import Models

T = TypeVar("T")

UNUSABLE = "the model's reply was unusable"


@dataclass(frozen=True)
class Outcome:
    """Both remarks are by the id of a question or run."""

    drafted: int
    review: dict[str, list[str]] = field(default_factory=dict)  # what a person should check
    left: dict[str, str] = field(default_factory=dict)  # why nothing was drafted


@dataclass(frozen=True)
class Desk:
    out: Path
    watch: Watch

    @property
    def folder(self) -> Path:
        return self.out.with_name(f"{self.out.name}.replies")

    @contextmanager
    def taken(self) -> Iterator[None]:
        if self.out.exists():  # a person may have corrected it
            raise Conflict(f"{self.out} exists; remove it, or give --out another name")
        with files.locked(self.folder):
            yield

    def recall(self, request: object, shape: type[T]) -> T | None:
        path = self._path(request)
        return files.read_json(path, shape) if path.is_file() else None

    def keep(self, request: object, reply: object) -> None:
        files.write_json(self._path(request), reply)

    def ask(self, models: Models, prompts: Mapping[str, Prompt[T]]) -> dict[str, T]:
        """The controller's replies, by the prompts' keys. An unusable one is left out."""
        controller, model, replies = Controller(models), models.describe("controller"), {}

        def ask(key: str) -> None:
            prompt = prompts[key]
            request = (key, model, prompt.system_text, prompt.parts)
            if reply := self.recall(request, prompt.shape) or controller.ask(prompt):
                self.keep(request, reply)
                replies[key] = reply

        with self.watch("Drafting", " replies") as progress:
            do_each(ask, list(prompts), models.role("controller").concurrency, progress)
        return replies

    def write_questions(self, rows: Sequence[Mapping[str, Any]], root: Path) -> None:
        """`root` is where their images' paths start."""
        if root.resolve() != self.out.parent.resolve():
            rows = [
                {**row, "image": root.absolute() / row["image"]} if row.get("image") else row
                for row in rows
            ]
        files.write_lines(self.out, rows)

    def _path(self, request: object) -> Path:
        return self.folder / f"{files.value_hash(request)[:32]}.json"


def marked(question: Question, doubts: Sequence[str]) -> dict[str, Any]:
    """Its row, with these added to what a person should check."""
    earlier = question.row.get(REVIEW) or []
    review = [*(earlier if isinstance(earlier, list) else [earlier]), *doubts]
    return {**question.row, **({REVIEW: review} if review else {})}
