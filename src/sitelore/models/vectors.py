"""Unit vectors, and their one-byte-a-dimension form for storage."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Vector: TypeAlias = NDArray[np.float32]


def unit_length(vectors: Vector) -> Vector:
    norms = np.linalg.norm(vectors, axis=-1, keepdims=True)
    scaled: Vector = (vectors / np.maximum(norms, 1e-9)).astype(np.float32)
    return scaled


def quantise(vector: Vector) -> bytes:
    """Only the direction matters, so the scale is not kept."""
    scale = 127 / max(float(np.abs(vector).max()), 1e-9)
    return bytes(np.rint(vector * scale).astype(np.int8))


def stack(quantised: Sequence[bytes]) -> NDArray[np.int8]:
    return np.frombuffer(b"".join(quantised), np.int8).reshape(len(quantised), -1)


def cosines(quantised: Sequence[bytes], query: Vector) -> list[float]:
    return row_cosines(stack(quantised), query) if quantised else []


def row_cosines(quantised: NDArray[np.int8], query: Vector) -> list[float]:
    rows = quantised.astype(np.float32)
    # einsum keeps BLAS and its threads out of a product this small.
    norms = np.sqrt(np.einsum("ij,ij->i", rows, rows))
    scores: list[float] = (np.einsum("ij,j->i", rows, query) / np.maximum(norms, 1e-9)).tolist()
    return scores
