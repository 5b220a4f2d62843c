"""Keeps a store's vectors up to date, and goes on without them where the model cannot be had."""

import logging
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from sitelore.errors import InvalidInput, ModelUnavailable
from sitelore.filters import EVERYTHING
from sitelore.models.embedding import DEFAULT_EMBEDDER, NO_EMBEDDER, Embedder, load_embedder
from sitelore.models.vectors import Vector, quantise
from sitelore.store.backend import Backend, Haystack

log = logging.getLogger(__name__)

_BATCH = 256  # each batch is saved, so a kill loses little
_RETRY_SECONDS = 300


class Vectors:
    """`requested` is the embedder that the user named; None stands for the store's own."""

    def __init__(self, backend: Backend, requested: str | None) -> None:
        self._backend = backend
        self._requested = _canonical(requested)
        self._models: dict[str, Embedder] = {}
        self._failed_at: dict[str, float] = {}
        self._mutex = threading.Lock()

    def adopt(self) -> None:
        """Settles the store's embedder before a write, so that a clash is refused up front."""
        with self._backend.read(EVERYTHING) as haystack:
            stored = haystack.embedder()
        name = self._requested or stored or DEFAULT_EMBEDDER
        if name != stored and (stored is None or name != NO_EMBEDDER):
            self._backend.choose_embedder(name, drop_vectors=False)

    def switch(self) -> None:
        """Makes the requested embedder the store's, once it is known to work."""
        if self._requested is None:
            return
        if self._requested != NO_EMBEDDER and self._embed(self._requested, ["a test"]) is None:
            raise ModelUnavailable(
                f"{self._requested} cannot be used; the vectors are as they were"
            )
        self._backend.choose_embedder(self._requested, drop_vectors=True)

    def catch_up(self, progress: Callable[[int, int], None] = lambda done, left: None) -> None:
        while True:
            with self._backend.read(EVERYTHING) as haystack:
                name = self.name_for(haystack)
                gists, left = haystack.unembedded(_BATCH), haystack.lag()
            vectors = self._embed(name, gists) if name and gists else None
            if name is None or vectors is None:
                return
            self._backend.put_vectors(name, dict(zip(gists, map(quantise, vectors), strict=True)))
            progress(len(gists), left - len(gists))

    def name_for(self, haystack: Haystack) -> str | None:
        """The model to use with this haystack; None for lexical search alone."""
        stored = haystack.embedder()
        if self._requested not in (None, NO_EMBEDDER, stored) and stored is not None:
            raise InvalidInput(
                f"the store's embedder is {stored}, not {self._requested}; leave the embedder "
                f"out, or run `sitelore reindex --embedder {self._requested}`"
            )
        return None if NO_EMBEDDER in (stored, self._requested) else stored

    def embed_question(self, haystack: Haystack, text: str) -> Vector | None:
        name = self.name_for(haystack)
        if name is None or not (width := haystack.dimensions()):
            return None
        vectors = self._embed(name, [text])
        if vectors is not None and vectors.shape[1] != width:
            raise InvalidInput(f"{name} has changed; run `sitelore reindex --embedder {name}`")
        return None if vectors is None else vectors[0]

    def warnings(self, haystack: Haystack) -> tuple[str, ...]:
        name = self.name_for(haystack)
        if name and (lag := haystack.lag()):
            return (f"Vectors lag: {lag} texts are found by their words only.",)
        if name and name in self._failed_at:
            return ("The embedding model is unavailable: this search was by words only.",)
        return ()

    def _embed(self, name: str, texts: Sequence[str]) -> Vector | None:
        failed_at = self._failed_at.get(name)
        if failed_at and time.monotonic() - failed_at < _RETRY_SECONDS:
            return None
        try:
            with self._mutex:
                model = self._models[name] = self._models.get(name) or load_embedder(name)
            vectors = model.embed(texts)
        except ModelUnavailable as error:
            with self._mutex:
                if name not in self._failed_at:
                    log.warning(
                        "Cannot use the embedder %s: %s. Search goes on by words alone, "
                        "which `--embedder none` chooses for good.",
                        *(name, error),
                    )
                self._failed_at[name] = time.monotonic()
            return None
        self._failed_at.pop(name, None)
        return vectors


def _canonical(name: str | None) -> str | None:
    """A folder by its absolute path, so that the store finds it from anywhere."""
    return (
        str(Path(name).resolve()) if name and name != NO_EMBEDDER and Path(name).is_dir() else name
    )
