"""Fails a test in which a method fell back, since its other checks may pass on the plainer pack.

A test of falling back is marked `falls_back`, and then fails if nothing did. One whose model is
real, and too small to rely on, is marked `may_fall_back`. Only this process is watched.
"""

import pytest

from sitelore import Pack
from sitelore.methods.method import Built

_SEEN = pytest.StashKey[list]()


@pytest.fixture(autouse=True)
def watch_for_fallbacks(request, monkeypatch):
    seen = request.node.stash[_SEEN] = []

    def watch(kind):
        def init(self, *given, **named):
            real(self, *given, **named)
            if fallback := _fallback_in(self):
                seen.append(fallback)

        real = kind.__init__
        monkeypatch.setattr(kind, "__init__", init)

    watch(Pack)
    watch(Built)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    result = yield
    fallbacks = item.stash[_SEEN]
    if item.get_closest_marker("falls_back"):
        if not fallbacks:
            pytest.fail("the test is marked falls_back, and no method did")
    elif fallbacks and not item.get_closest_marker("may_fall_back"):
        pytest.fail(f"a method fell back: {fallbacks[0]}")
    return result


def _fallback_in(made):
    if isinstance(made, Built):
        return made.fallbacks
    if "verdict" in made.details:  # a brief was written, and its "fallbacks" are its dropped claims
        return made.failure
    return made.failure or made.details.get("fallbacks") or made.details.get("limit")
