"""How a command is told of each stretch of work."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import TypeAlias

from sitelore.methods.method import Progress, unwatched

Watch: TypeAlias = Callable[[str, str], AbstractContextManager[Progress]]  # what is done, its unit


def unseen(doing: str, unit: str) -> AbstractContextManager[Progress]:
    """The `Watch` that shows nothing."""
    return nullcontext(unwatched)
