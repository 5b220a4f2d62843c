"""Embeddings from any OpenAI-compatible endpoint."""

import os
from collections.abc import Sequence

import numpy as np
import openai

from sitelore.errors import ModelUnavailable
from sitelore.models.vectors import Vector, unit_length

_BATCH = 64


class EndpointEmbedder:
    def __init__(self, model: str) -> None:
        url, key = os.environ.get("SITELORE_EMBEDDINGS_URL"), None
        if not url:  # OpenAI's key goes only to the URL that was set beside it
            url, key = os.environ.get("OPENAI_BASE_URL"), os.environ.get("OPENAI_API_KEY")
        key = os.environ.get("SITELORE_EMBEDDINGS_KEY") or key
        if not url:  # page text goes nowhere that the user has not named
            raise ModelUnavailable("no endpoint is set; put its URL in SITELORE_EMBEDDINGS_URL")
        self._model = model
        try:
            self._patient = openai.OpenAI(base_url=url, api_key=key or "none", timeout=60)
        except Exception:  # the client lets its HTTP library's errors through
            raise ModelUnavailable("the endpoint's URL is not valid; correct it") from None
        # A lone text is a question, and words alone answer it better than a long wait.
        self._hasty = self._patient.with_options(timeout=15, max_retries=0)

    def embed(self, texts: Sequence[str]) -> Vector:
        client = self._hasty if len(texts) == 1 else self._patient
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
        reply = client.embeddings.create(
            model=self._model, input=list(texts), encoding_format="float"
        )
        entries = sorted(reply.data, key=lambda entry: entry.index or 0)  # some servers omit it
        return np.array([entry.embedding for entry in entries], np.float32)
