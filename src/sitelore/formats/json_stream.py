"""Streams the records of a JSON file, one at a time, however the file is laid out.

JSON Lines, an array and pretty-printed objects are all objects with separators between them, so
the layout is never guessed. It matters only after a bad record, to find where the next begins.
"""

import io
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from sitelore.formats.text_window import TextWindow
from sitelore.limits import MAX_RECORD_CHARS, TOO_DEEP, TOO_LARGE

_DECODER = json.JSONDecoder(strict=False)  # tabs and line ends may stand raw in a string
_NEXT_VALUE = re.compile(r"[^\s,\ufeff]")  # files that were joined keep their BOMs
_FIRST_KEY = re.compile(r'\{\s*("[^"\\\n]{0,100}")')
_LONGEST_TOKEN = 16  # a fault this near the end of the window may be only a token cut in two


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
    if not window.is_decoded(end):
        raise _BadRecord("the text is not UTF-8 or UTF-16; save the file as UTF-8")
    window.advance(end - window.at)
    return value


def _parse(window: TextWindow) -> tuple[Any, int]:
    """Widens the window until the record fits, or shows a fault that more text cannot mend."""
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
        if not (is_cut and window.widen(MAX_RECORD_CHARS)):
            raise _BadRecord(_describe(window, *fault))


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
