"""Streams the records of a JSON file, one at a time, however the file was saved."""

import codecs
import gzip
import io
import json
import re
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import IO, Any

from sitelore.errors import InvalidInput

MAX_RECORD_CHARS = 512_000_000
MAX_NESTING = 100

_CHUNK = 1 << 20
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_NEXT_VALUE = re.compile(r"[^\s,\ufeff]")
_STRUCTURE = re.compile(r'["\[\]{}]')
_STRING_BODY = re.compile(r'(?:[^"\\]++|\\.)*+', re.DOTALL)
_TOO_LARGE = f"the record is over {MAX_RECORD_CHARS:,} characters; split the trajectory"
_TOO_DEEP = f"the record nests over {MAX_NESTING} levels deep; flatten it"


@dataclass(frozen=True)
class Found:
    """A record's value, or why it has none, with the line on which it starts."""

    line: int
    value: Any = None
    problem: str | None = None


def read_records(file: io.BufferedReader) -> Iterator[Found]:
    """Reads JSON Lines, an array, or objects one after another, and goes on past bad ones."""
    line = 1
    try:
        for line, text in _texts(_decoded(file)):
            yield Found(line, problem=_TOO_LARGE) if text is None else _parse(line, text)
    except (OSError, EOFError, zlib.error, UnicodeError) as error:
        problem = f"the file is damaged past this line ({error}); save or fetch it again"
        yield Found(line, problem=problem)


def check_nesting(value: Any) -> None:
    level = [value]
    for _ in range(MAX_NESTING):
        members = (v.values() if isinstance(v, dict) else v for v in level)
        nested = (m for m in chain.from_iterable(members) if isinstance(m, dict | list | tuple))
        level = list({id(member): member for member in nested}.values())
        if not level:
            return
    raise InvalidInput(_TOO_DEEP)


def _decoded(file: io.BufferedReader) -> IO[str]:
    stream = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(b"\x1f\x8b") else file
    head = stream.peek(4)[:4]
    encoding = next((name for mark, name in _MARKS if head.startswith(mark)), None)
    if encoding is None and b"\0" in head[:2]:
        encoding = "utf-16-be" if head[0] == 0 else "utf-16-le"
    if encoding:
        return io.TextIOWrapper(stream, encoding, "surrogatepass")
    # Bad bytes become surrogates, so that they spoil their own record and no other.
    return io.TextIOWrapper(stream, "utf-8-sig", "surrogateescape")


def _texts(stream: IO[str]) -> Iterator[tuple[int, str | None]]:
    """Each record's text with its line number; None for a record that is too large."""
    head = stream.readline(_CHUNK)
    while len(head) < _CHUNK and len(head.split(None, 2)) < 3 and (more := stream.readline(_CHUNK)):
        head += more
    # An array, or an object whose first line ends in mid-record with a member on the next.
    if head.endswith("\n"):
        head += stream.readline(_CHUNK)
    if re.match(r'\s*(?:\[|\{\s*\n\s*"|\{.*[,\[{]\s*\n(?:\s+\{|\s*"))', head):
        return _Scanner(head, stream).values()
    opening = io.StringIO(head)
    return _lines(lambda: opening.readline(_CHUNK) or stream.readline(_CHUNK))


def _lines(read_piece: Callable[[], str]) -> Iterator[tuple[int, str | None]]:
    pieces: list[str] = []
    number, size = 1, 0
    while True:
        piece = read_piece()
        size += len(piece)
        if size <= MAX_RECORD_CHARS:
            pieces.append(piece)
        elif pieces:
            pieces = []
            yield number, None
        if not piece or piece.endswith("\n"):
            if text := "".join(pieces).strip().lstrip("\ufeff"):  # joined files keep their BOMs
                yield number, text
            pieces, number, size = [], number + 1, 0
        if not piece:
            return


class _Scanner:
    """Finds where each record ends by counting brackets, without holding more than one."""

    def __init__(self, head: str, stream: IO[str]) -> None:
        self._stream = stream
        self._chunk = head
        self._at = 0
        self._line = 1
        self._pieces: list[str] = []
        self._start = 0

    def values(self) -> Iterator[tuple[int, str | None]]:
        in_array = False
        while char := self._advance(_NEXT_VALUE):
            self._take()
            if char == ("]" if in_array else "["):
                in_array = not in_array
                self._at += 1
                continue
            line = self._line
            if not self._pass_value(char):
                yield line, None
                return
            yield line, self._take()
        if in_array:
            raise EOFError("the array is never closed")

    def _pass_value(self, char: str) -> bool:
        if char not in '"[{':
            self._at += 1
            self._advance(re.compile(r"[,\]\n{]"))
            return True
        depth = 0
        while char := self._advance(_STRUCTURE):
            self._at += 1
            if char == '"':
                self._pass_string()
            else:
                depth += 1 if char in "[{" else -1
            if depth == 0:
                break
        return not self._is_too_large()

    def _pass_string(self) -> None:
        while True:
            body = _STRING_BODY.match(self._chunk, self._at)
            self._at = body.end() if body else self._at
            if self._chunk.startswith('"', self._at):
                self._at += 1
                return
            ends_in_escape = self._at < len(self._chunk)
            if not self._refill():
                return
            self._at += ends_in_escape

    def _advance(self, pattern: re.Pattern[str]) -> str:
        """Moves to the next match and returns it; empty at the end of the file."""
        while not (match := pattern.search(self._chunk, self._at)):
            if not self._refill():
                return ""
        self._at = match.start()
        return match[0]

    def _refill(self) -> bool:
        self._pieces.append(self._chunk[self._start :])
        self._chunk = "" if self._is_too_large() else self._stream.read(_CHUNK)
        self._at = self._start = 0
        return bool(self._chunk)

    def _is_too_large(self) -> bool:
        return sum(map(len, self._pieces)) > MAX_RECORD_CHARS

    def _take(self) -> str:
        """The text passed since the last call."""
        text = "".join([*self._pieces, self._chunk[self._start : self._at]])
        self._pieces, self._start = [], self._at
        self._line += text.count("\n")
        return text


def _parse(line: int, text: str) -> Found:
    try:
        if not text.isascii():
            text.encode()
        return Found(line, json.loads(text, strict=False))
    except UnicodeEncodeError:
        return Found(line, problem="the text is not UTF-8 or UTF-16; save the file as UTF-8")
    except json.JSONDecodeError as error:
        cause = f"{error.msg.removesuffix(' at')} at column {error.colno}"
        problem = f"not valid JSON ({cause}); repair or remove the record"
        return Found(line + error.lineno - 1, problem=problem)
    except RecursionError:
        return Found(line, problem=_TOO_DEEP)
    except ValueError:
        return Found(line, problem="a number has too many digits; write it as a string")
