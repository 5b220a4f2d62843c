import pytest


@pytest.fixture
def as_if_large(monkeypatch):
    """A store of a few runs then has dictionaries, and keeps its map and its vectors' signs."""
    monkeypatch.setattr("sitelore.store.embedded.codec._FIRST_DICTIONARY", 20)
    monkeypatch.setattr("sitelore.store.embedded.parts._WORTH_KEEPING", 0)
    monkeypatch.setattr("sitelore.store.embedded.vector_index._WORTH_KEEPING", 1)
