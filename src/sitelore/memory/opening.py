"""Opens the store that a location names, here or through its server."""

from sitelore.memory.engine import Engine
from sitelore.memory.service import Location, Service
from sitelore.store.open import scheme_of


def open_service(location: Location, *, create: bool, embedder: str | None = None) -> Service:
    if scheme_of(location) not in ("http", "https"):
        return Engine(location, create=create, embedder=embedder)
    from sitelore.memory.remote.client import Client

    return Client(str(location), embedder)
