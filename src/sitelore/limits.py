"""The most that sitelore takes in. Each limit is far above any real run."""

from itertools import chain
from typing import Any

from sitelore.errors import InvalidInput

MAX_ID_CHARS = 512
MAX_STATES = 10_000
MAX_PAGE_CHARS = 16_000_000
MAX_RECORD_CHARS = 512_000_000
MAX_NESTING = 100
MAX_SCREENSHOT_BYTES = 64 * 2**20
MAX_PICKLE_BYTES = 256_000_000
MAX_PICKLE_OPERATIONS = 10_000_000
MAX_ARCHIVE_BYTES = 1_000_000_000
MAX_ARCHIVE_FILES = 50_000
MAX_QUESTION_CHARS = 20_000

TOO_LARGE = f"the trajectory is over {MAX_RECORD_CHARS:,} characters; split it"
TOO_DEEP = f"the trajectory nests over {MAX_NESTING} levels deep; flatten it"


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
