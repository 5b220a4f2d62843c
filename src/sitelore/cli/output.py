"""Results go to standard output; progress and warnings to standard error."""

import json
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import cache
from typing import Any, TypeVar

from sitelore.methods.method import Progress

T = TypeVar("T")

# Recorded text must not be able to send commands to the terminal.
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_QUIET_SECONDS = 1


def printable(text: str) -> str:
    return _CONTROL.sub("\ufffd", text)


def say(text: str) -> None:
    print(printable(text))


def warn(text: str) -> None:
    print(printable(text), file=sys.stderr)


def say_json(value: Any) -> None:
    print(json.dumps(value, indent=2, default=str))


def table(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def tracked(work: Iterable[T], doing: str) -> Iterator[T]:
    with _bar(doing, " runs", iterable=work) as bar:
        yield from bar


def embedding_progress() -> AbstractContextManager[Progress]:
    return progress_bar("Embedding", " texts")


@contextmanager
def progress_bar(doing: str, unit: str) -> Iterator[Progress]:
    """Its clock starts with the first step, which may come long after."""
    with ExitStack() as opened:
        begun = cache(lambda: opened.enter_context(_bar(doing, unit)))

        def advance(done: int, left: int) -> None:
            bar = begun()
            bar.total = bar.n + done + left
            bar.update(done)

        yield advance


def _bar(doing: str, unit: str, **options: Any) -> Any:
    """Shows only once the work has proved long, and writes seldom to a log."""
    from tqdm import tqdm

    interval = 0.2 if sys.stderr.isatty() else 5
    options |= {"unit": unit, "unit_scale": unit == "B"}
    return tqdm(desc=doing, delay=_QUIET_SECONDS, mininterval=interval, **options)
