"""Grows a corpus by copies that differ in their ids, numbers, data and labels."""

import json
import re
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from sitelore.trajectory import Trajectory

# In each copy, one word in this many gets a suffix. Few sections escape, so the distinct ones
# grow with the copies, while every real word stays common enough to give a search work to do.
_ONE_WORD_IN = 4
_SUFFIX = re.compile(r"qz[a-z]{2}\b")
_NAME = re.compile(r"""(?m)^(\t*(?:\[\w+\] )?[\w-]+ )('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")""")
_WORD = re.compile(r"(?<![\\\w])([A-Za-z]{4,}|\d{2,})\b")


class Grower:
    """Cuts each text once into words and the stretches between, so that a copy is one join."""

    def __init__(self, runs: Iterable[Trajectory]) -> None:
        self._records = [run.to_dict() for run in runs]
        self._pieces: dict[str, int] = {}
        self._words: set[int] = set()
        self._goals = [self._numbered(self._cut_words(r["goal"] or "")) for r in self._records]
        self._pages = [
            [self._numbered(self._cut_page(state["accessibility_tree"])) for state in r["states"]]
            for r in self._records
        ]

    def copy(self, number: int) -> Iterator[dict[str, Any]]:
        """Copy 0 is the corpus itself, without its screenshots."""
        pieces = np.array(
            [_varied(p, number) if i in self._words else p for p, i in self._pieces.items()], object
        )
        for record, goal, pages in zip(self._records, self._goals, self._pages, strict=True):
            states = [
                state | {"accessibility_tree": "".join(pieces[page]), "screenshot": None}
                for state, page in zip(record["states"], pages, strict=True)
            ]
            text = "".join(pieces[goal])
            yield record | {"id": f"{record['id']}-{number}", "goal": text, "states": states}

    def write(self, path: Path, copies: int) -> None:
        with path.open("w", encoding="utf-8") as file:
            for number in range(copies):
                file.writelines(json.dumps(record) + "\n" for record in self.copy(number))

    def _cut_page(self, text: str) -> Iterator[tuple[str, bool]]:
        for index, stretch in enumerate(_NAME.split(text)):
            yield from self._cut_words(stretch) if index % 3 == 2 else [(stretch, False)]

    def _cut_words(self, text: str) -> Iterator[tuple[str, bool]]:
        return ((piece, index % 2 == 1) for index, piece in enumerate(_WORD.split(text)))

    def _numbered(self, pieces: Iterator[tuple[str, bool]]) -> np.ndarray:
        numbers = []
        for piece, is_word in pieces:
            numbers.append(self._pieces.setdefault(piece, len(self._pieces)))
            if is_word:
                self._words.add(numbers[-1])
        return np.array(numbers, np.int32)


def original_of(text: str) -> str:
    return _SUFFIX.sub("", text)


def _varied(word: str, copy: int) -> str:
    if copy == 0:
        return word
    if word.isdigit():
        return str(int(word[:18]) + copy).zfill(len(word))
    if zlib.crc32(f"{copy} {word.lower()}".encode()) // 7 % _ONE_WORD_IN:
        return word
    return f"{word}qz{chr(ord('a') + copy % 26)}{chr(ord('a') + copy // 26 % 26)}"
