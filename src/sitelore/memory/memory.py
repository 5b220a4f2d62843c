"""The public interface."""

import logging
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Self, TypeAlias, Unpack

from sitelore.errors import InvalidInput, NotFound
from sitelore.evidence import DEFAULT_ADVICE_BUDGET, Advice, Citation, Item, Mark, Pack, Step, Trap
from sitelore.filters import EVERYTHING, Conditions, Filter, Ids
from sitelore.memory.answer import Answer
from sitelore.memory.engine import Engine
from sitelore.memory.journal import recover
from sitelore.memory.service import Location, Relabelling, Service, checked_run
from sitelore.methods.method import DEFAULT_METHOD, Choice
from sitelore.models.roles import Models
from sitelore.store.open import scheme_of
from sitelore.trajectory import Record, State, Trajectory

PathLike: TypeAlias = str | os.PathLike[str]

log = logging.getLogger(__name__)


def open_service(
    location: Location, *, create: bool, embedder: str | None = None, may_spawn: bool = False
) -> Service:
    service: Service
    if scheme_of(location) in ("http", "https"):
        from sitelore.memory.client import Client

        service = Client(str(location), embedder)
    else:
        service = Engine(location, create=create, embedder=embedder, may_spawn=may_spawn)
    recover(service, location)
    return service


class Memory:
    """A long-term memory of web agents' runs, kept in a folder. Threads may share one.

    `path` may also be the URL of a server or of a cluster.

    `embedder` names the model for dense search: a Hugging Face repository or a folder with ONNX
    weights, `openai:MODEL`, or `none`. By default it is the store's own, and a small local model
    in a new store. With `create=False`, a store that does not exist is an error;
    otherwise it is made, and asking it while it holds no run logs a warning.
    `models` are the language models for `ask` and for methods other than `fast`; by default, those
    of the environment.
    """

    def __init__(
        self,
        path: PathLike,
        *,
        embedder: str | None = None,
        create: bool = True,
        models: Models | None = None,
    ) -> None:
        self._models = models or Models()
        self._service = open_service(path, create=create, embedder=embedder)
        self._unchecked_folder = None if scheme_of(path) else Path(path).absolute()

    def insert(
        self,
        trajectory: Trajectory | Record,
        *,
        replace: bool = False,
        root: PathLike = ".",
        redact: bool | Iterable[str] | str = False,
    ) -> bool:
        """Store a run, whole or not at all. Returns False if it was stored already.

        Relative screenshot paths start from `root`. Other content under the same id raises
        `Conflict`, unless `replace` is set. `redact=True` masks secrets first; regular expressions
        in its place are masked as well.
        """
        run = checked_run(trajectory)
        if redact is not False:
            from sitelore.formats import redaction

            run = redaction.redact(run, () if redact is True else redact)
        return self._service.insert(run, Path(root), replace).is_new

    def query(
        self,
        question: str,
        image: PathLike | bytes | None = None,
        budget: int | None = None,
        *,
        screenshots: int | None = None,
        method: str = DEFAULT_METHOD,
        options: Mapping[str, Any] | None = None,
        ids: Ids | None = None,
        **conditions: Unpack[Conditions],
    ) -> Pack:
        """Cited evidence for a question, in at most `budget` tokens.

        `image` is a screenshot of the page in question. Up to `screenshots` of the best screens
        come with theirs. `ids`, `site`, `tag`, `outcome`, `since` and `until` narrow the runs.
        Each `method` has its own `options` and defaults: `fast` has 8000 tokens and no screenshots.
        """
        where, choice = Filter.of(ids, **conditions), Choice(method, options or {}, self._models)
        pack = self._service.query(question, _picture(image), budget, screenshots, where, choice)
        if not pack.items:
            self._warn_if_empty()
        return pack

    def ask(self, question: str, image: PathLike | bytes | None = None, **arguments: Any) -> Answer:
        """A language model's answer from the pack that `query` gives for these arguments."""
        return Answer(self.query(question, image, **arguments), self._models, _picture(image))

    def advise(
        self,
        goal: str,
        page: str | State,
        *,
        url: str = "",
        actions: Iterable[Step | str] = (),
        budget: int = DEFAULT_ADVICE_BUDGET,
        ids: Ids | None = None,
        **conditions: Unpack[Conditions],
    ) -> Advice:
        """The best known route from a page to a goal, and the pitfalls on it.

        `page` is the page's accessibility tree, and `url` its address. `actions` are those taken
        so far for this goal: steps of earlier advice, or text such as `click button "Save"`.
        """
        state = page if isinstance(page, State) else State(text=page)
        state = State(text=state.text, url=url or state.url)
        taken = [actions] if isinstance(actions, str | Step) else list(actions)
        advice = self._service.advise(goal, state, budget, Filter.of(ids, **conditions), taken)
        if not advice:
            self._warn_if_empty()
        return advice

    def get(self, id: str | int) -> Trajectory:
        """The run with its present labels, its time, and its screenshots' paths in the store."""
        return self._service.get(id)

    def label(
        self,
        ids: Ids,
        *,
        outcome: str | bool | None = None,
        tags: Iterable[str] | str | None = None,
        site: str | None = None,
    ) -> None:
        """Set runs' labels. None keeps one; "unknown", an empty list or an empty site clears it."""
        self._service.label(Filter.of(ids), Relabelling.of(outcome, tags, site))

    def forget(
        self,
        ids: Ids | None = None,
        *,
        dry_run: bool = False,
        erase: bool = True,
        notes: bool = False,
        **conditions: Unpack[Conditions],
    ) -> list[str]:
        """Erase the runs that match, down to their bytes on disk. Returns their ids.

        That takes time in proportion to the store. `erase=False` does not: the runs leave every
        result, and their bytes go at the next `forget` or `sitelore reindex`. `notes=True` also
        removes people's notes on the screens that only these runs showed.
        """
        where = Filter.of(ids, **conditions)
        if notes:
            return self._service.forget_with_notes(where, dry_run, erase)[0]
        return self._service.forget(where, dry_run, erase)

    def mark(
        self,
        lesson: Item | Trap | Citation | str,
        reason: str = "",
        *,
        kind: str | None = None,
        author: str = "",
    ) -> Mark:
        """Mark a pitfall, a change or a workflow as wrong, which keeps it out of every answer.

        `lesson` is an item of a pack, a pitfall of advice, or a citation. Of the lessons cited
        there, `kind` picks one; by default a pitfall comes before a change.
        """
        if isinstance(lesson, Item):
            if len(lesson.citations) != 1:
                raise InvalidInput(
                    f"this {lesson.kind} is not one lesson; mark one by its citation"
                )
            kind, lesson = lesson.kind, lesson.citations[0]
        elif isinstance(lesson, Trap):
            kind, lesson = "pitfall", lesson.citation
        return self._service.mark(Citation.parse(str(lesson)), kind, reason, author)

    def marks(self) -> list[Mark]:
        """The marks on wrong lessons, oldest first."""
        return self._service.marks()

    def unmark(self, mark: Mark | str) -> None:
        """Remove a mark, given as itself or by its id. Its lesson comes back."""
        name = mark.id if isinstance(mark, Mark) else str(mark)
        if not self._service.unmark([name]):
            raise NotFound(f"there is no mark {name:.100}; `marks()` lists them")

    def stats(self) -> dict[str, Any]:
        """Counts of what the store holds, as `sitelore stats --json` prints them."""
        return self._service.stats()

    def close(self) -> None:
        self._service.close()

    def _warn_if_empty(self) -> None:
        """Once. A misspelt path makes a new store, whose answers would be empty with no word."""
        folder, self._unchecked_folder = self._unchecked_folder, None
        if folder and not self._service.runs(EVERYTHING):
            log.warning(
                "The store at %s holds no runs. If you meant another, check the path; "
                "with create=False a store that does not exist is an error.",
                folder,
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def _picture(image: PathLike | bytes | None) -> Path | bytes | None:
    return image if image is None or isinstance(image, bytes) else Path(image)
