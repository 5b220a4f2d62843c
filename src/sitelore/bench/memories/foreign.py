"""Anyone's memory: a class with `insert` and `query`. Each haystack gets a new instance."""

import inspect
import json
import re
import sys
import tempfile
import threading
import traceback
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from functools import partial
from importlib.metadata import entry_points
from pathlib import Path
from pkgutil import resolve_name
from typing import IO, Any

import zstandard

from sitelore.bench.dataset import Dataset, Masks
from sitelore.bench.files import writing
from sitelore.bench.memories.contender import Ask, Asked, Context, Entrant, Ids, OnBuilt, Traits
from sitelore.bench.records import Cited, ContextItem
from sitelore.bench.work import Watch
from sitelore.errors import InvalidInput, SiteloreError
from sitelore.evidence import Pack
from sitelore.formats.sources import find_screenshot
from sitelore.methods.method import Progress
from sitelore.trajectory import State

ENTRY_POINTS = "sitelore.memories"

_SECRET_NAME = re.compile(r"(key|token|secret|password)$", re.IGNORECASE)
_URL_CREDENTIALS = re.compile(r"(?<=://)[^/@\s]+(?=@)")
_HIDDEN = "[hidden]"
_IMAGE_PARAMETERS = ("query_image", "image")


class Spool:
    """The data is read once, however many haystacks hold a trajectory. Threads may share it."""

    def __init__(self, file: IO[bytes], folder: Path) -> None:
        self._folder = folder
        self._file = file
        self._spans: dict[str, tuple[int, int]] = {}
        self._mutex = threading.Lock()

    def fill(
        self, dataset: Dataset, ids: Collection[str], masks: Masks, progress: Progress
    ) -> None:
        for raw in dataset.records_of(ids):
            trajectory = raw.parse(masks)
            states = [_located(state, dataset.root) for state in trajectory.states]
            record = replace(trajectory, states=states).to_dict()
            packed = zstandard.compress(json.dumps(record).encode())
            with writing(self._folder):
                self._spans[raw.id] = self._file.tell(), self._file.write(packed)
            progress(1, len(ids) - len(self._spans))

    def __getitem__(self, key: str) -> dict[str, Any]:
        """A new copy each time, with absolute paths to its screenshots."""
        start, size = self._spans[key]
        with self._mutex:
            self._file.seek(start)
            packed = self._file.read(size)
        record: dict[str, Any] = json.loads(zstandard.decompress(packed))
        return record


def _located(state: State, root: Path) -> State:
    found = state.screenshot and find_screenshot(state.screenshot, root)
    return replace(state, screenshot=found) if isinstance(found, Path) else state


class MemoryFailed(SiteloreError):
    """The benchmarked class raised an exception."""


def plugin_names() -> list[str]:
    return sorted(entry_points(group=ENTRY_POINTS).names)


def find_class(name: str) -> type | None:
    """By `package.module:Class`, or by the name of an entry point."""
    plugin = next(iter(entry_points(group=ENTRY_POINTS, name=name)), None)
    if plugin is None and ":" not in name:
        return None
    if name.partition(":")[0].endswith(".py"):
        raise InvalidInput(
            f"{name!r:.80} names a file; write module:Class, and start in its folder"
        )
    if plugin is None and str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))  # as `python -m` would find it
    try:
        found: type = plugin.load() if plugin else resolve_name(name)
    except (Exception, SystemExit) as error:  # importing runs the module's own code
        raise InvalidInput(
            f"cannot import {name} ({type(error).__name__}: {error}); install its package "
            "beside sitelore, or start in its folder"
        ) from None
    if not callable(found):
        raise InvalidInput(f"{name} is no class; name one, since each haystack needs an instance")
    for method in ("insert", "query"):
        if not callable(getattr(found, method, None)):
            raise InvalidInput(f"{name} has no `{method}`; a memory needs `insert` and `query`")
        if inspect.iscoroutinefunction(getattr(found, method)):  # unawaited, it would do nothing
            raise InvalidInput(f"`{method}` of {name} is async; wrap it in one that waits for it")
    return found


class Foreign:
    def __init__(
        self, memory_class: type, entrant: Entrant, dataset: Dataset, workspace: Path
    ) -> None:
        self._name = entrant.choice.name
        if entrant.budget is not None or entrant.screenshots is not None:
            raise InvalidInput(
                f"{self._name} takes no --budget or --screenshots; pass its own settings with "
                "--option, or cut its packs with --max-context-tokens"
            )
        given = entrant.choice.options
        self._class = memory_class
        self._dataset = dataset
        self._masks = entrant.masks
        self._workspace = workspace
        self._options = {key.replace("-", "_"): _typed(value) for key, value in given.items()}
        self._secrets = list(_secrets(self._options))
        self.traits = Traits({key: self._public(key, v) for key, v in self._options.items()})

    def estimate(self, haystacks: Sequence[Ids], queries: int) -> None:
        return None

    @contextmanager
    def prepared(
        self, haystacks: Sequence[Ids], watch: Watch, on_built: OnBuilt
    ) -> Iterator[Callable[[Ids], AbstractContextManager[Ask]]]:
        self._workspace.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=self._workspace) as file:
            spool = Spool(file, self._workspace)
            with watch("Reading", " runs") as progress:
                spool.fill(self._dataset, set().union(*haystacks), self._masks, progress)
            yield partial(self._filled, spool)

    @contextmanager
    def _filled(self, spool: Spool, ids: Ids) -> Iterator[Ask]:
        with self._blamed("its constructor"):
            as_one = "memory_params" in _parameters(self._class)  # as the official interface has it
            memory = self._class(self._options) if as_one else self._class(**self._options)
        try:
            for key in ids:
                record = spool[key]
                with self._blamed(f"inserting {key}"):
                    memory.insert(record)
            yield partial(self._ask, memory, _parameters(memory.query))
        finally:
            with self._blamed("`close`"):
                getattr(memory, "close", lambda: None)()

    def _ask(self, memory: Any, parameters: list[str], asked: Asked) -> Context:
        names = [name for name in _IMAGE_PARAMETERS if name in parameters]
        image = dict.fromkeys(names[:1], asked.image and str(asked.image))
        with self._blamed("`query`"):
            returned = memory.query(asked.text, **image)
            if isinstance(returned, Iterator):
                returned = list(returned)
        return _context(returned)

    @contextmanager
    def _blamed(self, doing: str) -> Iterator[None]:
        try:
            yield
        except (Exception, SystemExit) as error:
            frame = traceback.extract_tb(error.__traceback__)[-1]
            said = self._hide(f"{type(error).__name__}: {error}")
            place = "" if frame.filename == __file__ else f" at {frame.filename}:{frame.lineno}"
            raise MemoryFailed(
                f"{self._name} failed in {doing}{place} ({said:.500}); correct it or its options"
            ) from None

    def _public(self, name: str, value: Any) -> Any:
        if _SECRET_NAME.search(name):
            return _HIDDEN
        if isinstance(value, dict):
            return {key: self._public(key, each) for key, each in value.items()}
        if isinstance(value, list):
            return [self._public(name, each) for each in value]
        return self._hide(value) if isinstance(value, str) else value

    def _hide(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, _HIDDEN)
        return _URL_CREDENTIALS.sub(_HIDDEN, text)


def _typed(value: Any) -> Any:
    """A command line gives text, where `5` or `true` is meant."""
    try:
        return json.loads(value)
    except (TypeError, ValueError):
        return value


def _secrets(value: Any, name: str = "") -> Iterator[str]:
    if isinstance(value, dict):
        for key, each in value.items():
            yield from _secrets(each, key)
    elif isinstance(value, list):
        for each in value:
            yield from _secrets(each, name)
    elif value and _SECRET_NAME.search(name):
        yield str(value)


def _parameters(function: Callable[..., Any]) -> list[str]:
    return list(inspect.signature(function).parameters)


def _context(returned: Any) -> Context:
    if isinstance(returned, Pack):
        items = list(map(_item, returned.to_context()))
        noted = returned.usage, returned.details, returned.warnings, returned.failure
        return Context(items, *noted, Cited.of(returned))
    if isinstance(returned, str):
        returned = [returned] if returned.strip() else []
    if not isinstance(returned, list | tuple):
        raise _not_an_item(returned)
    return Context(list(map(_item, returned)))


def _item(given: Any) -> ContextItem:
    item = {"type": "text", "value": given} if isinstance(given, str) else given
    if not isinstance(item, Mapping) or item.get("type") not in ("text", "image"):
        raise _not_an_item(given)
    value = item.get("value")
    if not isinstance(value, str | Path) or not str(value).strip():
        raise _not_an_item(given)
    return {"type": "text" if item["type"] == "text" else "image", "value": str(value)}


def _not_an_item(given: Any) -> InvalidInput:
    return InvalidInput(
        f"`query` gave {given!r:.80}; return a list of texts that are not blank, "
        'or of {"type": "text" or "image", "value": text or path}'
    )
