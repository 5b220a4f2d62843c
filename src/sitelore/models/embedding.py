"""Embedding models, chosen by name."""

from collections.abc import Sequence
from typing import Protocol

from sitelore.models.settings import ENDPOINT_PREFIX
from sitelore.models.vectors import Vector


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
    from sitelore.models.onnx import OnnxEmbedder, find_model

    return OnnxEmbedder(find_model(name, insist))
