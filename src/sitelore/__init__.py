"""Long-term memory for web agents. These names are the whole public interface."""

from sitelore.errors import (
    Conflict,
    InvalidInput,
    ModelUnavailable,
    NotFound,
    SiteloreError,
    StoreError,
)
from sitelore.evidence import Advice, Citation, Item, Pack, Usage
from sitelore.memory.answer import Answer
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
