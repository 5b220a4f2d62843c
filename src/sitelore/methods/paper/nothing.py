"""The floor of every comparison: a reader with no memory."""

from sitelore.methods.method import Found, Method, NoOptions, Request
from sitelore.store.backend import Haystack


class NoRetrieval(Method[NoOptions]):
    def query(self, haystack: Haystack, request: Request) -> Found:
        return Found([])
