"""A store in one folder: SQLite for the records, tantivy for words, files for screenshots."""

from sitelore.store.embedded.backend import EmbeddedBackend

__all__ = ["EmbeddedBackend"]
