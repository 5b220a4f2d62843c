"""Reads the data in a pickle, and does nothing that it asks.

Python's own unpickler can be kept from importing, but a few bytes can still make it allocate
gigabytes or hash for ever. This one only builds lists, dictionaries and inert `Instance`s.
"""

import gzip
import struct
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from pickletools import opcodes
from typing import Any

from sitelore.errors import InvalidInput
from sitelore.limits import MAX_PICKLE_BYTES, MAX_PICKLE_OPERATIONS

_NAMES = {ord(opcode.code): opcode.name for opcode in opcodes}
_CONSTANTS = {"NONE": None, "NEWTRUE": True, "NEWFALSE": False}
_NUMBERS = {"BININT2": "<H", "BININT": "<i", "BINFLOAT": ">d"}
# The rest of the operations that carry bytes, and the width of the number that comes first.
_WIDTHS = {
    **dict.fromkeys(
        ("PROTO", "BINGET", "BINPUT", "LONG1", "SHORT_BINUNICODE", "SHORT_BINBYTES"), 1
    ),
    **dict.fromkeys(("LONG_BINPUT", "LONG4", "BINUNICODE", "BINBYTES"), 4),
    **dict.fromkeys(("FRAME", "BINUNICODE8", "BINBYTES8", "BYTEARRAY8"), 8),
}
_TAKEN = {"TUPLE1": 1, "TUPLE2": 2, "TUPLE3": 3}
_CALLS = {"REDUCE": 2, "NEWOBJ": 2, "NEWOBJ_EX": 3, "STACK_GLOBAL": 2}
_MEMOIZE, _LONG_BINGET, _BININT1, _MARK, _STOP = b"\x94jK(."


@dataclass(eq=False, repr=False, slots=True)
class Instance:
    """Stands in for a class, a function, or whatever a call of one would have made."""

    arguments: list[Any] = field(default_factory=list)  # what was called, and with what
    state: Any = None
    items: dict[str, Any] = field(default_factory=dict)


def fields_of(value: Any) -> Mapping[str, Any]:
    """A dictionary's items or an object's attributes. Any other value has none."""
    if isinstance(value, Instance):
        parts = value.state if isinstance(value.state, list) else [value.state]  # with slots
        value = next((part for part in (*parts[:2], value.items) if part), None)
    return value if isinstance(value, dict) else {}


def read_pickle(path: Path) -> Any:
    try:
        with path.open("rb") as file:
            stream = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(b"\x1f\x8b") else file
            content = bytearray()
            while len(content) <= MAX_PICKLE_BYTES and (piece := stream.read(1 << 20)):
                content += piece
        if len(content) > MAX_PICKLE_BYTES:
            raise InvalidInput(f"it is over {MAX_PICKLE_BYTES:,} bytes")
        return load(bytes(content))
    except (OSError, EOFError, zlib.error, InvalidInput) as error:
        cause = getattr(error, "strerror", None) or error
        raise InvalidInput(f"cannot read {path.name} ({cause}); fetch the run again") from None


def load(content: bytes) -> Any:
    """Protocols 2 to 5. Tuples and sets come back as lists, and only string keys are kept."""
    try:
        return _Machine(content).run()
    except InvalidInput:
        raise
    except (LookupError, ValueError, struct.error):
        raise InvalidInput("it is not a whole pickle") from None


class _Machine:
    def __init__(self, content: bytes) -> None:
        self.content = content
        self.stack: list[Any] = []
        self.marks: list[int] = []
        self.memo: dict[int, Any] = {}

    def run(self) -> Any:
        content, stack, memo, at = self.content, self.stack, self.memo, 0
        for _ in range(MAX_PICKLE_OPERATIONS):
            code = content[at]
            at += 1
            if code == _MEMOIZE:  # the commonest are done in line, for speed
                memo[len(memo)] = stack[-1]
            elif code == _LONG_BINGET:
                stack.append(memo[int.from_bytes(content[at : at + 4], "little")])
                at += 4
            elif code == _BININT1:
                stack.append(content[at])
                at += 1
            elif code == _MARK:
                self.marks.append(len(stack))
            elif code == _STOP:
                return stack[-1]
            elif (name := _NAMES[code]) in _NUMBERS:
                stack += struct.unpack_from(_NUMBERS[name], content, at)
                at += struct.calcsize(_NUMBERS[name])
            elif name in _WIDTHS:
                at = self._read(name, at)
            elif name == "GLOBAL":
                at = content.index(b"\n", content.index(b"\n", at) + 1) + 1
                stack.append(Instance())
            else:
                self._build(name)
        raise InvalidInput(f"it takes over {MAX_PICKLE_OPERATIONS:,} operations")

    def _read(self, name: str, at: int) -> int:
        start = at + _WIDTHS[name]
        number = int.from_bytes(self.content[at:start], "little")
        if name == "BINGET":
            self.stack.append(self.memo[number])
        elif name.endswith("PUT"):
            self.memo[number] = self.stack[-1]
        elif name not in ("PROTO", "FRAME"):
            data = self.content[start : start + number]
            if "UNICODE" in name:
                self.stack.append(data.decode(errors="surrogatepass"))
            elif "BYTE" in name:
                self.stack.append(data)
            else:  # no number that matters is long, and printing a long one is slow
                self.stack.append(
                    int.from_bytes(data, "little", signed=True) if number < 32 else None
                )
            return start + number
        return start

    def _build(self, name: str) -> None:
        stack = self.stack
        if name == "EMPTY_DICT":
            stack.append({})
        elif name in ("SETITEMS", "SETITEM"):
            members = self._take(2 if name == "SETITEM" else None)
            target = stack[-1].items if isinstance(stack[-1], Instance) else stack[-1]
            if isinstance(target, dict):
                pairs = zip(members[::2], members[1::2], strict=True)
                target.update([pair for pair in pairs if isinstance(pair[0], str)])
        elif name in ("EMPTY_LIST", "EMPTY_TUPLE", "EMPTY_SET"):
            stack.append([])
        elif name in _CONSTANTS:
            stack.append(_CONSTANTS[name])
        elif name in ("APPENDS", "APPEND", "ADDITEMS"):
            members = self._take(1 if name == "APPEND" else None)
            if isinstance(stack[-1], list):
                stack[-1] += members
        elif name in ("TUPLE", "FROZENSET", *_TAKEN):
            stack.append(self._take(_TAKEN.get(name)))
        elif name in _CALLS:
            stack.append(Instance(self._take(_CALLS[name])))
        elif name == "BUILD":
            state = stack.pop()
            if isinstance(stack[-1], Instance):
                stack[-1].state = state
        elif name in ("POP", "POP_MARK"):
            self._take(1 if name == "POP" else None)
        else:
            raise ValueError

    def _take(self, count: int | None) -> list[Any]:
        """The top of the stack: this many, or all since the last mark."""
        start = self.marks.pop() if count is None else -count
        members = self.stack[start:]
        del self.stack[start:]
        return members
