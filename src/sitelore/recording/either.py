"""Lets one coroutine serve both of Playwright's interfaces.

With the synchronous one nothing that it awaits ever suspends, so it runs with no event loop.
"""

from collections.abc import Coroutine
from inspect import isawaitable
from typing import Any, TypeVar

T = TypeVar("T")


async def result(value: Any) -> Any:
    """Of a Playwright call, in either interface."""
    return await value if isawaitable(value) else value


def now(work: Coroutine[Any, Any, T]) -> T:
    try:
        work.send(None)
    except StopIteration as finished:
        value: T = finished.value
        return value
    work.close()
    raise RuntimeError("an asynchronous call was made for a synchronous page")
