"""The floor of every comparison: a reader with no memory."""

from sitelore.methods.method import Found, NoOptions, Request
from sitelore.methods.paper.method import PaperMethod
from sitelore.store.backend import Haystack


class NoRetrieval(PaperMethod[NoOptions]):
    default_budget = 1  # so that no estimate of a reader's work counts a pack

    def query(self, haystack: Haystack, request: Request) -> Found:
        return Found([])
