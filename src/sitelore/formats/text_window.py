"""A file's text, a stretch at a time, whatever its compression, encoding and line ends."""

import codecs
import gzip
import io
import json
import re
import zlib
from collections.abc import Iterator
from pathlib import Path

from sitelore.errors import InvalidInput
from sitelore.limits import MAX_RECORD_CHARS, TOO_LARGE

_CHUNK = 1 << 20
_OPENING = 1 << 16
_OVERLAP = 256  # a pattern that `skip_to` seeks may span this much


class TextWindow:
    """`text[at:]` is what has been read and not yet passed. Lines count from 1."""

    def __init__(self, file: io.BufferedReader) -> None:
        self.text = ""
        self.at = 0
        self.line = 1
        self.indent: int | None = 0  # None once the line has shown more than white space
        self.damage: str | None = None  # why the file could not be read to its end
        self._column = 1
        self._pieces = _decode(file)

    def opening(self) -> str:
        """Enough of the text ahead to tell its format by."""
        while len(self.text) - self.at < _OPENING and self.widen(_OPENING):
            pass
        return self.text[self.at : self.at + _OPENING]

    def rest(self) -> str:
        """All the text ahead, for formats that hold one run a file."""
        while self.widen(MAX_RECORD_CHARS):
            if len(self.text) > MAX_RECORD_CHARS:
                raise InvalidInput(TOO_LARGE)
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
        try:
            for piece in self._pieces:
                pieces.append(piece)
                if (wanted := wanted - len(piece)) <= 0:
                    break
        except (OSError, EOFError, zlib.error, UnicodeError) as error:
            self.damage = str(error)
        self.text, self.at = "".join(pieces), 0
        return len(self.text) > len(ahead)

    def is_decoded(self, end: int) -> bool:
        """Whether the text ahead, up to an index, was all in the file's encoding."""
        try:
            self.text[self.at : end].encode()
        except UnicodeEncodeError:
            return False
        return True


def read_text(path: Path) -> str:
    with path.open("rb") as file:
        return TextWindow(file).rest()


def _decode(file: io.BufferedReader) -> Iterator[str]:
    stream = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(b"\x1f\x8b") else file
    content = stream.read(4)
    encoding = json.detect_encoding(content)
    # Bad bytes become surrogates, so that they spoil their own record and no other.
    errors = "surrogateescape" if encoding.startswith("utf-8") else "surrogatepass"
    decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)(errors), True)
    while content:
        yield decoder.decode(content)
        content = stream.read1(_CHUNK)
    yield decoder.decode(b"", final=True)
