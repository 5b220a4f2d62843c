"""Embeddings from any OpenAI-compatible endpoint."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from sitelore.errors import ModelUnavailable
from sitelore.models.connection import Connection
from sitelore.models.messages import RequestRefused, TryLater
from sitelore.models.settings import ENDPOINT_PREFIX, Role, embedder_role
from sitelore.models.vectors import Vector, unit_length

_BATCH = 64
_QUESTION_SECONDS = 15


class EndpointEmbedder:
    def __init__(self, model: str, role: Role | None = None) -> None:
        """Without a `role`, this is a store's embedder, which the environment alone locates."""
        self._has_fallback = role is None
        role = role or embedder_role(Role(model=ENDPOINT_PREFIX + model, timeout=60, retries=2))
        if not role.base_url:  # page text goes nowhere that the user has not named
            raise ModelUnavailable("no endpoint is set; put its URL in SITELORE_EMBEDDINGS_URL")
        self._role = replace(role, model=model)
        self._connection = Connection("embedder", self._role)
        self._batch = _BATCH

    def embed(self, texts: Sequence[str]) -> Vector:
        is_question = self._has_fallback and len(texts) == 1
        try:
            rows = self._in_haste(texts) if is_question else self._in_batches(texts)
        except (AttributeError, TypeError, ValueError):
            rows = np.empty(0, np.float32)
        if rows.ndim != 2 or len(rows) != len(texts) or not (rows.size and np.isfinite(rows).all()):
            raise ModelUnavailable("the endpoint did not return one vector a text; check its URL")
        return unit_length(rows)

    def _in_haste(self, texts: Sequence[str]) -> Vector:
        """Words alone answer a question better than a long wait."""
        hasty = replace(self._role, timeout=_QUESTION_SECONDS, retries=0)
        with suppress(TryLater):
            return self._request(hasty, texts)
        return self._request(hasty, texts)

    def _in_batches(self, texts: Sequence[str]) -> Vector:
        """Servers take as few as 10 texts a request. One text too long teaches nothing of that."""
        size, done, rows = self._batch, 0, []
        while batch := texts[done : done + size]:
            try:
                rows.append(self._request(self._role, batch))
                done += len(batch)
            except RequestRefused:
                if not (size := len(batch) // 2):
                    raise
        self._batch = size
        return np.concatenate(rows)

    def _request(self, role: Role, texts: Sequence[str]) -> Vector:
        with self._connection.client(role) as client:
            reply = client.embeddings.create(
                model=role.model or "",
                input=list(texts),
                encoding_format="float",
                extra_headers=self._connection.headers,
            )
        entries = sorted(reply.data, key=lambda entry: entry.index or 0)  # some servers omit it
        return np.array([entry.embedding for entry in entries], np.float32)
