"""Opens or creates a store in a cluster, and holds what its readers and writers share."""

import uuid
from collections.abc import Iterable

from msgspec.structs import replace

from sitelore.errors import InvalidInput, StoreError
from sitelore.store.opensearch.connection import Connection, Json
from sitelore.store.opensearch.documents import Commit, document_id
from sitelore.store.opensearch.index import Index
from sitelore.store.opensearch.ledger import Ledger, Settings
from sitelore.store.opensearch.nearest import Neighbours
from sitelore.store.opensearch.schema import DERIVED, MAPPINGS, create_index, find_indexes
from sitelore.store.opensearch.shelves import Screenshots
from sitelore.store.opensearch.turns import Turns

_NO_ATLAS = 0  # no rules have this version, so the atlas is derived again


class Parts:
    def __init__(self, connection: Connection, create: bool) -> None:
        self.connection = connection
        self.address = connection.address
        self.runs = self._index("runs")
        self.units = self._index("units")
        self.gists = self._index("gists")
        self.memos = self._index("memos")
        self.ledger = Ledger(self._index("ledger"))
        self.turns = Turns(self.ledger.index)

        settings, described = self._open(create)
        if self.address.screenshots not in (None, settings.screenshots):
            raise InvalidInput(
                f"{self.address} keeps its screenshots in {settings.screenshots or 'the cluster'}; "
                "leave screenshots out of the URL, or move to a new store with `sitelore copy`"
            )
        self.screenshots = self._screenshots(settings)
        self.indexes = [self._index(role) for role in _roles(settings.screenshots)]
        self.meanings, self.looks = (
            Neighbours(index, described[role]["has_graph"], self.address.uses_knn)
            for role, index in (("gists", self.gists), ("units", self.units))
        )

    def commits(self, ids: Iterable[str], with_bodies: bool = True) -> dict[str, Commit]:
        """Those that exist, as they are now, by run id."""
        unwanted = "visits" if with_bodies else "visits,body"
        found = self.runs.get(map(document_id, ids), _source_excludes=unwanted)
        return {commit.run.id: commit for commit in map(Commit.read, found.values())}

    def _open(self, create: bool) -> tuple[Settings, dict[str, Json]]:
        """Also returns what each index says of itself, by role."""
        found = find_indexes(self.connection)
        settings = self.ledger.find_settings() if "ledger" in found else None
        if settings is None:
            if not create:
                raise StoreError(f"there is no store at {self.address}; `sitelore add` makes one")
            settings = self._create()
        roles = _roles(settings.screenshots)
        if not found.keys() >= set(roles):  # the store may have been made since we looked
            found = find_indexes(self.connection)
        # The settings are written last, so a store that has them once had all its indexes.
        if lost := [role for role in roles if role not in found]:
            self._replace(lost)
            found = find_indexes(self.connection)
        return settings, found

    def _create(self) -> Settings:
        settings = Settings(uuid.uuid4().hex[:12], self.address.screenshots)
        self._screenshots(settings).prepare()
        for role in _roles(settings.screenshots):
            create_index(self.connection, role)
        return self.ledger.begin(settings)

    def _replace(self, lost: list[str]) -> None:
        if truths := [f"{self.address.name}.{role}" for role in lost if role not in DERIVED]:
            raise StoreError(f"{self.address} has lost {', '.join(truths)}; restore a snapshot")
        self.ledger.change_settings(lambda settings: replace(settings, atlas_version=_NO_ATLAS))
        for role in lost:
            create_index(self.connection, role)

    def _screenshots(self, settings: Settings) -> Screenshots:
        own_name = f"{self.address.name}-{settings.id}"
        return Screenshots(self._index("screenshots"), settings.screenshots, own_name)

    def _index(self, role: str) -> Index:
        return Index(self.connection, f"{self.address.name}.{role}")


def _roles(screenshots: str | None) -> list[str]:
    return [role for role in MAPPINGS if role != "screenshots" or screenshots is None]
