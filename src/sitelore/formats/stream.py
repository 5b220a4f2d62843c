"""Streams the records of a JSON file, one at a time, however the file is laid out.

JSON Lines, an array and pretty-printed objects are all objects with separators between them, so
the layout is never guessed. It matters only after a bad record, to find where the next begins.
"""

import codecs
import gzip
import io
import json
import re
import zlib
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from typing import Any

import zstandard

from sitelore.errors import InvalidInput
from sitelore.limits import (
    MAX_JSON_VALUES,
    MAX_RECORD_CHARS,
    TOO_DEEP,
    TOO_LARGE,
    TOO_MANY_VALUES,
    ValueCount,
)

_CHUNK = 1 << 20
_LARGE = 1 << 21  # a record that goes on past this is measured before more of it is parsed
_OPENING = 1 << 16
_OVERLAP = 256  # a pattern that `skip_to` seeks may span this much

_DECODER = json.JSONDecoder(strict=False)  # tabs and line ends may stand raw in a string
_NEXT_VALUE = re.compile(r"[^\s,\ufeff]")  # files that were joined keep their BOMs
_BRACKET = re.compile(r"[][{}]")
_FIRST_KEY = re.compile(r'\{\s*("[^"\\\n]{0,100}")')
_LONGEST_TOKEN = 16  # a fault this near the end of the window may be only a token cut in two


class TextWindow:
    """`text[at:]` is what has been read and not yet passed. Lines count from 1."""

    def __init__(self, file: io.BufferedReader) -> None:
        self.text = ""
        self.at = 0
        self.line = 1
        self.indent: int | None = 0  # None once the line has shown more than white space
        self.damage: str | None = None  # why the file could not be read to its end
        self._column = 1
        self._unread = self._until_damaged(_decode(file))
        self._previewed: deque[bytearray] = deque()

    def opening(self) -> str:
        """Enough of the text ahead to tell its format by."""
        while len(self.text) - self.at < _OPENING and self.widen(_OPENING):
            pass
        return self.text[self.at : self.at + _OPENING]

    def rest(self) -> str:
        """All the text ahead, for formats that hold one run a file."""
        if any(size > MAX_RECORD_CHARS for size in accumulate(map(len, self.preview()))):
            raise InvalidInput(TOO_LARGE)
        while self.widen(MAX_RECORD_CHARS):
            pass
        if self.damage:
            raise InvalidInput(f"the file breaks off ({self.damage}); fetch it again")
        if not self.is_decoded(len(self.text)):
            raise InvalidInput("the text is not UTF-8 or UTF-16; save the file as UTF-8")
        return self.text[self.at :]

    def advance(self, count: int) -> None:
        passed = self.text[self.at : self.at + count]
        self.line, self._column = self.place_of(count)
        _, newline, last_line = passed.rpartition("\n")
        is_blank = (newline or self.indent is not None) and not last_line.strip(" \t\ufeff")
        self.indent = self._column - 1 if is_blank else None
        self.at += count

    def place_of(self, offset: int) -> tuple[int, int]:
        """The line and column of the character that lies this far ahead."""
        end = self.at + offset
        if lines := self.text.count("\n", self.at, end):
            return self.line + lines, end - self.text.rindex("\n", self.at, end)
        return self.line, self._column + offset

    def skip_to(self, pattern: re.Pattern[str]) -> str:
        """Moves to the next match and returns it; empty at the end of the file."""
        while not (match := pattern.search(self.text, self.at)):
            self.advance(max(len(self.text) - self.at - _OVERLAP, 0))
            if not self.widen(_CHUNK):
                self.advance(len(self.text) - self.at)
                return ""
        self.advance(match.start() - self.at)
        return match[0]

    def widen(self, limit: int) -> bool:
        """Doubles the text ahead, to little more than the limit. False at the end of the file."""
        ahead = self.text[self.at :]
        pieces, wanted = [ahead], max(min(len(ahead), limit - len(ahead)), _CHUNK)
        while wanted > 0:
            piece = (
                _unpack(self._previewed.popleft()) if self._previewed else next(self._unread, "")
            )
            if not piece:
                break
            pieces.append(piece)
            wanted -= len(piece)
        self.text, self.at = "".join(pieces), 0
        return len(self.text) > len(ahead)

    def preview(self) -> Iterator[str]:
        """The text ahead, and on past the window. That is kept packed, as it may be refused."""
        yield self.text[self.at :]
        yield from map(_unpack, self._previewed)
        for piece in self._unread:
            packed = zstandard.compress(piece.encode(errors="surrogatepass"), 1)
            self._previewed.append(bytearray(packed))  # a copy, without the room for the worst case
            yield piece

    def _until_damaged(self, pieces: Iterator[str]) -> Iterator[str]:
        try:
            yield from filter(None, pieces)
        except (OSError, EOFError, zlib.error, zstandard.ZstdError, UnicodeError) as error:
            self.damage = str(error)

    def is_decoded(self, end: int) -> bool:
        """Whether the text ahead, up to an index, was all in the file's encoding."""
        try:
            self.text[self.at : end].encode()
        except UnicodeEncodeError:
            return False
        return True


def _unpack(packed: bytearray) -> str:
    return zstandard.decompress(packed).decode(errors="surrogatepass")


def read_text(path: Path) -> str:
    with path.open("rb") as file:
        return TextWindow(file).rest()


def _decode(file: io.BufferedReader) -> Iterator[str]:
    stream: Any = file
    if file.peek(2).startswith(b"\x1f\x8b"):
        stream = gzip.GzipFile(fileobj=file)
    elif file.peek(4).startswith(zstandard.FRAME_HEADER):
        stream = zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True)
    content = stream.read(4)
    encoding = json.detect_encoding(content)
    # Bad bytes become surrogates, so that they spoil their own record and no other.
    errors = "surrogateescape" if encoding.startswith("utf-8") else "surrogatepass"
    decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)(errors), True)
    while content:
        yield decoder.decode(content)
        content = stream.read1(_CHUNK)
    yield decoder.decode(b"", final=True)


@dataclass(frozen=True)
class Found:
    """A record's value, or why it has none, with the line on which it starts."""

    line: int
    value: Any = None
    problem: str | None = None


class _BadRecord(Exception):
    pass


def read_records(file: io.BufferedReader) -> Iterator[Found]:
    return records_in(TextWindow(file))


def records_in(window: TextWindow) -> Iterator[Found]:
    """Goes on past bad records, and past damage reports what it had read until then."""
    in_array, is_sound = False, True
    while char := window.skip_to(_NEXT_VALUE):
        if char == ("]" if in_array else "["):
            in_array = not in_array
            window.advance(1)
            continue
        line = window.line
        try:
            yield Found(line, _take_object(window))
        except _BadRecord as error:
            is_sound = False
            yield Found(line, problem=str(error))
            next_record = _next_record(window, in_array)
            window.advance(1)
            window.skip_to(next_record)
    if window.damage or (in_array and is_sound):
        cause = window.damage or "the array is never closed"
        yield Found(window.line, problem=f"the file breaks off here ({cause}); fetch it again")


def _take_object(window: TextWindow) -> Any:
    if window.text[window.at] != "{":
        raise _BadRecord("not a JSON object; repair or remove it")
    value, end = _parse(window)
    if end - window.at > MAX_RECORD_CHARS:
        raise _BadRecord(TOO_LARGE)
    _check_values(window, end)
    if not window.is_decoded(end):
        raise _BadRecord("the text is not UTF-8 or UTF-16; save the file as UTF-8")
    window.advance(end - window.at)
    return value


def _parse(window: TextWindow) -> tuple[Any, int]:
    """Widens the window until the record fits, or shows a fault that more text cannot mend."""
    is_measured = False
    while True:
        try:
            return _DECODER.raw_decode(window.text, window.at)
        except json.JSONDecodeError as error:
            fault = error.msg, error.pos - window.at
            is_cut = len(window.text) - error.pos < _LONGEST_TOKEN or "Unterminated" in error.msg
        except RecursionError:
            raise _BadRecord(TOO_DEEP) from None
        except ValueError:
            raise _BadRecord("a number has too many digits; write it as a string") from None
        if len(window.text) - window.at > MAX_RECORD_CHARS and is_cut:
            raise _BadRecord(TOO_LARGE)
        if is_cut:
            _check_values(window, len(window.text))
        if is_cut and not is_measured and len(window.text) - window.at > _LARGE:
            _check_ahead(window)
            is_measured = True
        if not (is_cut and window.widen(MAX_RECORD_CHARS)):
            raise _BadRecord(_describe(window, *fault))


def _check_ahead(window: TextWindow) -> None:
    """Follows a large record's brackets to its end, so that one past a limit is never held."""
    values, depth, size = ValueCount(), 0, 0
    for piece in window.preview():
        if "\n{" in piece:  # the next record, even if this one was cut short
            return
        for outside in values.outside_strings(piece):
            steps = (1 if bracket in "[{" else -1 for bracket in _BRACKET.findall(outside))
            _, *depths = accumulate(steps, initial=depth)
            if 0 in depths:
                return
            if values.is_exceeded:
                raise _BadRecord(TOO_MANY_VALUES)
            depth = depths[-1] if depths else depth
        if (size := size + len(piece)) > MAX_RECORD_CHARS:
            raise _BadRecord(TOO_LARGE)


def _check_values(window: TextWindow, end: int) -> None:
    if end - window.at > MAX_JSON_VALUES and ValueCount().is_exceeded_by(
        window.text, window.at, end
    ):
        raise _BadRecord(TOO_MANY_VALUES)


def _describe(window: TextWindow, message: str, offset: int) -> str:
    read = window.text[window.at : window.at + offset + 1]
    if "Unterminated" in message or len(read) == offset or "\n{" in read:
        cause = "the record is cut short"
    else:
        line, column = window.place_of(offset)
        cause = f"{message.removesuffix(' at')} at line {line}, column {column}"
    return f"not valid JSON ({cause}); repair or remove the record"


def _next_record(window: TextWindow, in_array: bool) -> re.Pattern[str]:
    """What comes before the record that follows the bad one at the window's position."""
    indent = window.indent
    if in_array and indent is None:  # records share a line; the next opens as this one does
        key = _FIRST_KEY.match(window.text, window.at)
        return re.compile(r"\{\s*" + re.escape(key[1] if key else '"'))
    return re.compile(rf'\n(?=[ \t\ufeff]{{0,{indent or 0}}}[^\s"\]}}])')
