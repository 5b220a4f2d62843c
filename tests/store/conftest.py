import pytest

from tests.store.large import AS_IF_LARGE


@pytest.fixture
def as_if_large(monkeypatch):
    for name, value in AS_IF_LARGE.items():
        monkeypatch.setattr(name, value)
