"""Embeddings from any OpenAI-compatible endpoint."""

import os
from collections.abc import Sequence

import numpy as np
import openai

from sitelore.errors import ModelUnavailable
from sitelore.models.vectors import Vector, unit_length

_BATCH = 64
_TIMEOUT_SECONDS = 60


class EndpointEmbedder:
    def __init__(self, model: str) -> None:
        url = os.environ.get("SITELORE_EMBEDDINGS_URL") or os.environ.get("OPENAI_BASE_URL")
        key = os.environ.get("SITELORE_EMBEDDINGS_KEY") or os.environ.get("OPENAI_API_KEY")
        if not url:  # page text goes nowhere that the user has not named
            raise ModelUnavailable("no endpoint is set; put its URL in SITELORE_EMBEDDINGS_URL")
        self._model = model
        self._client = openai.OpenAI(base_url=url, api_key=key or "none", timeout=_TIMEOUT_SECONDS)

    def embed(self, texts: Sequence[str]) -> Vector:
        batches = (texts[start : start + _BATCH] for start in range(0, len(texts), _BATCH))
        try:
            rows = np.array([row for batch in batches for row in self._request(batch)], np.float32)
        except openai.OpenAIError as error:
            status = getattr(error, "status_code", None)
            cause = f"answered {status}" if status else "could not be reached"
            raise ModelUnavailable(f"the endpoint {cause}; check its URL, key and model") from None
        except (AttributeError, TypeError, ValueError):
            rows = np.empty(0, np.float32)
        if rows.ndim != 2 or len(rows) != len(texts) or not np.isfinite(rows).all():
            raise ModelUnavailable("the endpoint did not return one vector a text; check its URL")
        return unit_length(rows)

    def _request(self, texts: Sequence[str]) -> list[list[float]]:
        reply = self._client.embeddings.create(
            model=self._model, input=list(texts), encoding_format="float"
        )
        return [entry.embedding for entry in sorted(reply.data, key=lambda entry: entry.index)]
