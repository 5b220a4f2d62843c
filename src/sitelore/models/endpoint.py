"""Embeddings from any OpenAI-compatible endpoint."""

from collections.abc import Sequence
from threading import BoundedSemaphore

import numpy as np
import openai

from sitelore.errors import ModelUnavailable
from sitelore.models.settings import ENDPOINT_PREFIX, Role, embedder_role
from sitelore.models.vectors import Vector, unit_length

_BATCH = 64


class EndpointEmbedder:
    def __init__(self, model: str, role: Role | None = None) -> None:
        """Without a `role`, this is a store's embedder, which the environment alone locates."""
        self._has_fallback = role is None
        role = role or embedder_role(Role(model=ENDPOINT_PREFIX + model, timeout=60, retries=2))
        if not role.base_url:  # page text goes nowhere that the user has not named
            raise ModelUnavailable("no endpoint is set; put its URL in SITELORE_EMBEDDINGS_URL")
        self._model = model
        self._slots = BoundedSemaphore(role.concurrency)
        try:
            self._patient = openai.OpenAI(
                base_url=role.base_url,
                api_key=role.api_key or "none",
                timeout=role.timeout,
                max_retries=role.retries,
            )
        except Exception:  # the client lets its HTTP library's errors through
            raise ModelUnavailable("the endpoint's URL is not valid; correct it") from None
        # A lone text is a question, and words alone answer it better than a long wait.
        self._hasty = self._patient.with_options(timeout=15, max_retries=0)

    def embed(self, texts: Sequence[str]) -> Vector:
        client = self._hasty if self._has_fallback and len(texts) == 1 else self._patient
        batches = (texts[start : start + _BATCH] for start in range(0, len(texts), _BATCH))
        try:
            rows = np.concatenate([self._request(client, batch) for batch in batches])
        except openai.OpenAIError as error:
            status = getattr(error, "status_code", None)
            cause = f"answered {status}" if status else "could not be reached"
            raise ModelUnavailable(f"the endpoint {cause}; check its URL, key and model") from None
        except (AttributeError, TypeError, ValueError):
            rows = np.empty(0, np.float32)
        if rows.ndim != 2 or len(rows) != len(texts) or not (rows.size and np.isfinite(rows).all()):
            raise ModelUnavailable("the endpoint did not return one vector a text; check its URL")
        return unit_length(rows)

    def _request(self, client: openai.OpenAI, texts: Sequence[str]) -> Vector:
        with self._slots:
            reply = client.embeddings.create(
                model=self._model, input=list(texts), encoding_format="float"
            )
        entries = sorted(reply.data, key=lambda entry: entry.index or 0)  # some servers omit it
        return np.array([entry.embedding for entry in entries], np.float32)
