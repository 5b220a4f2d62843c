"""The most that sitelore takes in. Each limit is far above any real run."""

import re
from collections.abc import Iterator
from itertools import chain
from typing import Any

from sitelore.errors import InvalidInput

MAX_ID_CHARS = 512
MAX_STATES = 10_000
MAX_PAGE_CHARS = 16_000_000
MAX_PAGE_LINES = 250_000
MAX_LINE_CHARS = 250_000
MAX_JSON_VALUES = 5_000_000
MAX_RECORD_CHARS = 512_000_000
MAX_NESTING = 100
MAX_SCREENSHOT_BYTES = 64 * 2**20
MAX_SCREENSHOT_PIXELS = 64_000_000
MAX_PICKLE_BYTES = 256_000_000
MAX_PICKLE_OPERATIONS = 10_000_000
MAX_ARCHIVE_BYTES = 1_000_000_000
MAX_ARCHIVE_FILES = 50_000
MAX_MARKUP_CHARS = 32_000_000
MAX_SECRETS = 1_000
MAX_QUESTION_CHARS = 20_000

TOO_LARGE = f"the trajectory is over {MAX_RECORD_CHARS:,} characters; split it"
TOO_DEEP = f"the trajectory nests over {MAX_NESTING} levels deep; flatten it"
TOO_MANY_VALUES = (
    f"the JSON has over {MAX_JSON_VALUES:,} values (a trajectory may have {MAX_STATES:,} states); "
    "split it"
)

_INLINE_FILE = re.compile(r";base64,[A-Za-z0-9+/=]+")
_SLICE = 1 << 16


def check_lines(page: str) -> None:
    """For a page on its way in. One that is stored already still opens."""
    if len(page) <= min(MAX_PAGE_LINES, MAX_LINE_CHARS):
        return
    if page.count("\n", 0, -1) >= MAX_PAGE_LINES:
        raise InvalidInput(f"the page has over {MAX_PAGE_LINES:,} lines; shorten it")
    for number, line in enumerate(page.split("\n"), 1):
        if len(line) > MAX_LINE_CHARS and len(_INLINE_FILE.sub("", line)) > MAX_LINE_CHARS:
            raise InvalidInput(
                f"line {number:,} of the page is over {MAX_LINE_CHARS:,} characters; break it up"
            )


class ValueCount:
    """Counts JSON's values before it is parsed, since three bytes of it can take eighty in memory.

    Each comma and opening bracket outside a string stands for one. The text may come in pieces.
    """

    def __init__(self) -> None:
        self._count = 0
        self._in_string = False
        self._escape = ""  # a backslash that ended the last piece

    @property
    def is_exceeded(self) -> bool:
        return self._count > MAX_JSON_VALUES

    def is_exceeded_by(self, text: str, start: int = 0, end: int | None = None) -> bool:
        return any(self.is_exceeded for _ in self.outside_strings(text, start, end))

    def outside_strings(self, text: str, start: int = 0, end: int | None = None) -> Iterator[str]:
        """The rest of the text, in slices, each of which is counted as it is given."""
        end = len(text) if end is None else end
        for at in range(start, end, _SLICE):
            piece = (self._escape + text[at : min(at + _SLICE, end)]).replace("\\\\", "")
            self._escape = "\\" * piece.endswith("\\")
            parts = piece.replace('\\"', "").split('"')
            outside = "".join(parts[self._in_string :: 2])
            self._count += sum(map(outside.count, ",[{"))
            self._in_string ^= len(parts) % 2 == 0
            yield outside


def check_nesting(value: Any) -> None:
    """Level by level, so that it also ends on a value that holds itself."""
    level = [value]
    for _ in range(MAX_NESTING):
        members = (v.values() if isinstance(v, dict) else v for v in level)
        nested = (m for m in chain.from_iterable(members) if isinstance(m, dict | list | tuple))
        level = list({id(member): member for member in nested}.values())
        if not level:
            return
    raise InvalidInput(TOO_DEEP)
