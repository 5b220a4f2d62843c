"""Long-term memory for web agents. These names are the whole public interface."""

from sitelore.errors import Conflict, InvalidInput, NotFound, SiteloreError, StoreError
from sitelore.evidence import Citation, Item, Pack
from sitelore.memory.memory import Memory
from sitelore.trajectory import State, Trajectory

__all__ = [
    "Citation",
    "Conflict",
    "InvalidInput",
    "Item",
    "Memory",
    "NotFound",
    "Pack",
    "SiteloreError",
    "State",
    "StoreError",
    "Trajectory",
]
