"""Opens the backend that a location names."""

import os
import re
from pathlib import Path

from sitelore.errors import InvalidInput
from sitelore.store.backend import Backend
from sitelore.store.embedded import EmbeddedBackend

_SCHEME = re.compile(r"([a-z][a-z0-9+]+)://", re.IGNORECASE)
_ADDRESS = re.compile(r"(localhost|[\w-]+(\.[\w-]+)+):\d{2,5}(/.*)?")


def scheme_of(location: str | os.PathLike[str]) -> str:
    """Empty for a folder."""
    found = _SCHEME.match(location) if isinstance(location, str) else None
    return found[1].lower() if found else ""


def folder_of(location: str) -> Path:
    """For work on a store's own files."""
    if not location or scheme_of(location):
        raise InvalidInput(
            "this works on a store's folder; name one, or for a cluster use `sitelore copy`"
        )
    return Path(location).expanduser().absolute()


def open_backend(location: str | os.PathLike[str], create: bool) -> Backend:
    scheme = scheme_of(location)
    if not scheme:
        if _ADDRESS.fullmatch(str(location)) and not Path(location).exists():
            raise InvalidInput(
                f"{location} looks like a server; put http:// or opensearch:// before it"
            )
        return EmbeddedBackend(Path(location), create)
    if scheme.partition("+")[0] == "opensearch":
        from sitelore.store.opensearch import OpenSearchBackend

        return OpenSearchBackend(str(location), create)
    if scheme in ("http", "https"):
        raise InvalidInput(
            "this cannot be done through a server; name the store's own folder or cluster"
        )
    raise InvalidInput(
        f"{scheme}:// is not a kind of store; name a folder, http://HOST:PORT or "
        "opensearch://HOST:PORT/NAME"
    )
