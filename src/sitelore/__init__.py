"""Long-term memory for web agents. These names are the whole public interface."""

from sitelore.advice import Advice
from sitelore.errors import (
    Conflict,
    InvalidInput,
    ModelUnavailable,
    NotFound,
    SiteloreError,
    StoreError,
)
from sitelore.evidence import Citation, Item, Pack, Usage
from sitelore.memory.asking import Answer
from sitelore.memory.memory import Memory
from sitelore.models.roles import Models
from sitelore.trajectory import State, Trajectory

__all__ = [
    "Advice",
    "Answer",
    "Citation",
    "Conflict",
    "InvalidInput",
    "Item",
    "Memory",
    "ModelUnavailable",
    "Models",
    "NotFound",
    "Pack",
    "SiteloreError",
    "State",
    "StoreError",
    "Trajectory",
    "Usage",
]
