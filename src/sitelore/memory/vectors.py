"""Keeps a store's vectors up to date, and goes on without them where the model cannot be had."""

import logging
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from sitelore.errors import InvalidInput, ModelUnavailable
from sitelore.filters import EVERYTHING
from sitelore.models.embedding import Embedder, load_embedder
from sitelore.models.settings import DEFAULT_EMBEDDER, ENDPOINT_PREFIX, NO_EMBEDDER
from sitelore.models.vectors import Vector, quantise
from sitelore.store.backend import Backend, Upkeep

log = logging.getLogger(__name__)

_BATCH = 256  # each batch is saved, so a kill loses little
_FIRST_PAUSE, _LONGEST_PAUSE = 2, 300  # seconds; it doubles while a model keeps failing
# Embedded with every batch, so that the store can tell when a name comes to mean another model.
_PROBE = "Save the form, then open the list of orders."


class Vectors:
    """`requested` is the embedder that the user named; None stands for the store's own."""

    def __init__(self, backend: Backend, requested: str | None) -> None:
        self._backend = backend
        self._requested = _canonical(requested)
        self._models: dict[str, Embedder] = {}
        self._failed: dict[str, tuple[float, float]] = {}  # when, and the pause after that
        self._mutex = threading.Lock()

    def adopt(self) -> None:
        """Settles the store's embedder before a write, so that a clash is refused up front."""
        with self._backend.read(EVERYTHING) as store:
            stored = store.embedder()
        name = self._requested or stored or DEFAULT_EMBEDDER
        if name != stored and (stored is None or name != NO_EMBEDDER):
            self._backend.choose_embedder(name, drop_vectors=False)

    def try_out(self) -> None:
        """Raises ModelUnavailable unless the requested embedder works."""
        if self._requested and self._requested != NO_EMBEDDER:
            self._insist(self._requested, [])

    def renew(self, progress: Callable[[int, int], None]) -> None:
        """Makes the requested embedder the store's. No vector goes until all have a successor.

        Raises ModelUnavailable if any text is left without one.
        """
        if name := self._requested:
            made = [] if name == NO_EMBEDDER else list(self._make_all(name, progress))
            self._backend.choose_embedder(name, drop_vectors=True)
            for vectors, probe in made:
                self._backend.put_vectors(name, vectors, probe)
        self._failed.clear()
        self.catch_up(progress)
        with self._backend.read(EVERYTHING) as store:
            if self._name_for(store) in self._failed:
                raise ModelUnavailable(
                    f"{self.waiting(store)} texts have no vector yet; repeat the command once the "
                    "embedder works"
                )

    def _make_all(
        self, name: str, progress: Callable[[int, int], None]
    ) -> Iterator[tuple[dict[str, bytes], bytes]]:
        with self._backend.read(EVERYTHING) as store:
            units = (unit for kind in store.counts() for unit in store.every(kind))
            gists = list(dict.fromkeys(gist for unit in units for gist in unit.gists))
        for start in range(0, len(gists), _BATCH):
            batch = gists[start : start + _BATCH]
            probe, *rest = map(quantise, self._insist(name, batch))
            yield dict(zip(batch, rest, strict=True)), probe
            progress(len(batch), len(gists) - start - len(batch))

    def _insist(self, name: str, gists: Sequence[str]) -> Vector:
        try:
            return self._model(name, insist=True).embed([_PROBE, *gists])
        except ModelUnavailable as error:
            raise ModelUnavailable(
                f"cannot use {name}, so no vector was changed: {error}"
            ) from error

    def catch_up(self, progress: Callable[[int, int], None] = lambda done, left: None) -> None:
        while True:
            with self._backend.read(EVERYTHING) as store:
                name, left = self._name_for(store), self.waiting(store)
                if not (name and left):
                    return
                gists = store.unembedded(_BATCH)
            vectors = self._embed(name, [_PROBE, *gists], insist=True)
            if vectors is None:
                return
            probe, *rest = map(quantise, vectors)
            self._backend.put_vectors(name, dict(zip(gists, rest, strict=True)), probe)
            progress(len(gists), left - len(gists))

    def catch_up_if_free(self) -> None:
        """Only with the store's own model, and only if it runs here: nobody has asked to pay."""
        with self._backend.read(EVERYTHING) as store:
            name = store.embedder()
        if name and self._requested in (None, name) and not name.startswith(ENDPOINT_PREFIX):
            self.catch_up()

    def waiting(self, store: Upkeep) -> int:
        """How many texts of the whole store should have a vector and have none yet."""
        return store.lag() if self._name_for(store) else 0

    def embed_question(self, store: Upkeep, text: str) -> Vector | None:
        name = self._name_for(store)
        if name is None or not (width := store.dimensions()):
            return None
        vectors = self._embed(name, [text], insist=False)
        if vectors is not None and vectors.shape[1] != width:
            raise InvalidInput(f"{name} has changed; run `sitelore reindex --embedder {name}`")
        return None if vectors is None else vectors[0]

    def warnings(self, store: Upkeep) -> tuple[str, ...]:
        if self._name_for(store) in self._failed:
            return ("The embedding model is unavailable: this search was by words only.",)
        if self.waiting(store):  # no number: it would count texts outside the filter
            return ("Vectors lag: some texts were searched by words only.",)
        return ()

    def _name_for(self, store: Upkeep) -> str | None:
        """The model to use with this store; None for lexical search alone."""
        stored = store.embedder()
        name = self._requested or stored
        if name not in (stored, NO_EMBEDDER) and store.dimensions():
            raise InvalidInput(
                f"the store's vectors were made by {stored}, not {name}; leave the embedder "
                f"out, or run `sitelore reindex --embedder {name}`"
            )
        return None if name == NO_EMBEDDER else name

    def _model(self, name: str, insist: bool) -> Embedder:
        with self._mutex:
            if name not in self._models:
                self._models[name] = load_embedder(name, insist)
            return self._models[name]

    def _embed(self, name: str, texts: Sequence[str], insist: bool) -> Vector | None:
        failed_at, pause = self._failed.get(name, (0, 0))
        if time.monotonic() - failed_at < pause:
            return None
        try:
            vectors = self._model(name, insist).embed(texts)
        except ModelUnavailable as error:
            with self._mutex:
                if name not in self._failed:
                    log.warning(
                        "Cannot use the embedder %s: %s. Search goes on by words alone, "
                        "which `sitelore reindex --embedder none` chooses for good.",
                        *(name, error),
                    )
                pause = min(max(2 * pause, _FIRST_PAUSE), _LONGEST_PAUSE)
                self._failed[name] = time.monotonic(), pause
            return None
        self._failed.pop(name, None)
        return vectors


def _canonical(name: str | None) -> str | None:
    """A folder by its absolute path, so that the store finds it from anywhere."""
    if name and name != NO_EMBEDDER and Path(name).is_dir():
        return str(Path(name).resolve())
    return name or None
