"""The reader's and the judges' prompts: text files, any of which a user can replace."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from sitelore.bench.files import reading
from sitelore.errors import InvalidInput

BUILT_IN = Path(__file__).with_name("prompt_texts")


@dataclass(frozen=True)
class Prompts:
    texts: Mapping[str, str]  # by the file's name, less `.txt`
    replaced: tuple[str, ...] = ()

    @classmethod
    def load(cls, folder: Path | None = None) -> Self:
        """Ours, with those that the folder has in their place."""
        ours = _read_all(BUILT_IN)
        if folder is None:
            return cls(ours)
        theirs = _read_all(folder)
        names = ", ".join(f"{name}.txt" for name in ours)
        if not theirs:
            raise InvalidInput(f"{folder} holds no prompt; give it any of {names}")
        if unknown := sorted(theirs.keys() - ours.keys()):
            raise InvalidInput(f"{folder / unknown[0]}.txt is no prompt; the names are {names}")
        return cls(ours | theirs, tuple(name for name in theirs if theirs[name] != ours[name]))

    def __getitem__(self, name: str) -> str:
        return self.texts[name]

    def hashes(self) -> dict[str, str]:
        return {
            name: hashlib.sha256(text.encode()).hexdigest() for name, text in self.texts.items()
        }


def _read_all(folder: Path) -> dict[str, str]:
    return {path.stem: _read(path) for path in sorted(folder.glob("*.txt"))}


def _read(path: Path) -> str:
    try:
        with reading(path):
            text = path.read_text(encoding="utf-8-sig").strip()
    except UnicodeDecodeError:
        raise InvalidInput(f"{path} is not UTF-8; save it as UTF-8") from None
    if not text:
        raise InvalidInput(f"{path} is empty; write the prompt in it, or remove it")
    return text
