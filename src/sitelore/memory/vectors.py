"""Keeps a store's vectors up to date, and goes on without them where the model cannot be had."""

import logging
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from sitelore.errors import InvalidInput, ModelUnavailable
from sitelore.filters import EVERYTHING
from sitelore.models.embedding import Embedder, load_embedder
from sitelore.models.settings import DEFAULT_EMBEDDER, ENDPOINT_PREFIX, NO_EMBEDDER
from sitelore.models.vectors import Vector, quantise
from sitelore.store.backend import Backend, Upkeep

log = logging.getLogger(__name__)

_BATCH = 256  # each batch is saved, so a kill loses little
_RETRY_SECONDS = 300
# Embedded with every batch, so that the store can tell when a name comes to mean another model.
_PROBE = "Save the form, then open the list of orders."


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
        with self._backend.read(EVERYTHING) as store:
            stored = store.embedder()
        name = self._requested or stored or DEFAULT_EMBEDDER
        if name != stored and (stored is None or name != NO_EMBEDDER):
            self._backend.choose_embedder(name, drop_vectors=False)

    def try_out(self) -> None:
        """Raises ModelUnavailable unless the requested embedder works."""
        if self._requested and self._requested != NO_EMBEDDER:
            try:
                self._model(self._requested, insist=True).embed([_PROBE])
            except ModelUnavailable as error:
                raise ModelUnavailable(f"cannot use {self._requested}: {error}") from error

    def switch(self) -> None:
        """Makes the requested embedder the store's, and drops the vectors made until now."""
        if self._requested:
            self._backend.choose_embedder(self._requested, drop_vectors=True)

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
        if self._name_for(store) in self._failed_at:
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
        failed_at = self._failed_at.get(name)
        if failed_at and time.monotonic() - failed_at < _RETRY_SECONDS:
            return None
        try:
            vectors = self._model(name, insist).embed(texts)
        except ModelUnavailable as error:
            with self._mutex:
                if name not in self._failed_at:
                    log.warning(
                        "Cannot use the embedder %s: %s. Search goes on by words alone, "
                        "which `sitelore reindex --embedder none` chooses for good.",
                        *(name, error),
                    )
                self._failed_at[name] = time.monotonic()
            return None
        self._failed_at.pop(name, None)
        return vectors


def _canonical(name: str | None) -> str | None:
    """A folder by its absolute path, so that the store finds it from anywhere."""
    if name and name != NO_EMBEDDER and Path(name).is_dir():
        return str(Path(name).resolve())
    return name or None
