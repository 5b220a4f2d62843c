"""Embedding models, chosen by name."""

from collections.abc import Sequence
from typing import Protocol

from sitelore.models.vectors import Vector

DEFAULT_EMBEDDER = "Xenova/all-MiniLM-L6-v2"
NO_EMBEDDER = "none"
ENDPOINT_PREFIX = "openai:"


class Embedder(Protocol):
    def embed(self, texts: Sequence[str]) -> Vector:
        """One row of unit length for each text. Raises ModelUnavailable."""
        ...


def load_embedder(name: str, insist: bool = True) -> Embedder:
    """`openai:MODEL` is an endpoint; any other name is a folder or a Hugging Face repository.

    Without `insist`, a download that has just failed is not tried again.
    """
    if name.startswith(ENDPOINT_PREFIX):
        from sitelore.models.endpoint import EndpointEmbedder

        return EndpointEmbedder(name.removeprefix(ENDPOINT_PREFIX))
    from sitelore.models.download import find_model
    from sitelore.models.onnx import OnnxEmbedder

    return OnnxEmbedder(find_model(name, insist))
