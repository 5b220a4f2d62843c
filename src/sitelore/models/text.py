"""Text as search's terms, which index and ranking share, and as a reader's tokens."""

import math
import re
import string
from itertools import chain
from operator import mul

from tantivy import Filter, TextAnalyzerBuilder, Tokenizer

ANALYZER = (
    TextAnalyzerBuilder(Tokenizer.simple())
    .filter(Filter.remove_long(40))
    .filter(Filter.lowercase())
    .filter(Filter.ascii_fold())
    .filter(Filter.stemmer("english"))
    .build()
)

# Scripts written without spaces: Thai, kana, Chinese characters and Hangul.
_UNSPACED = re.compile("[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]")
# Every ASCII byte but a letter or a digit ends a word.
_WORD_BYTES = bytes(b if b > 127 or chr(b).isalnum() else ord(" ") for b in range(256))
_REMEMBERED_WORDS = 200_000

_PATCH = 32
_IMAGE_MARKERS = 2


def spaced(text: str) -> str:
    """Each character of an unspaced script as a word of its own."""
    return text if text.isascii() else _UNSPACED.sub(lambda match: f" {match[0]} ", text)


def terms(text: str) -> list[str]:
    """What the analyser gives, several times faster: each distinct word is analysed once."""
    words = text.encode(errors="replace").translate(_WORD_BYTES).split()
    return list(chain.from_iterable(map(_terms_of_word.__getitem__, words)))


class _TermsOfWord(dict[bytes, list[str]]):
    def __missing__(self, word: bytes) -> list[str]:
        if len(self) >= _REMEMBERED_WORDS:
            self.clear()
        found = self[word] = ANALYZER.analyze(spaced(word.decode()))
        return found


_terms_of_word = _TermsOfWord()


def _class_of(byte: int) -> str:
    char = chr(byte)
    if byte > 127:
        return "u"
    if char in string.ascii_letters:
        return "A" if char.isupper() else "v" if char in "aeiouy" else "a"
    return "0" if char.isdigit() else char if char in " \n|" else "."


_CLASSES = "".join(map(_class_of, range(256))).encode()


# Tokens for each occurrence of a pattern of byte classes: A capital, v vowel, a other letter,
# 0 digit, . punctuation, u part of a non-ASCII character. Fitted to SmolLM2's tokenizer by
# `python -m benchmarks.tokens --fit`.
WEIGHTS = {
    b"a": 0.05,
    b"v": 0.133,
    b"A": 0.355,
    b"0": 0.864,
    b".": 1.47,
    b"|": 0.343,
    b"u": 0.98,
    b" ": 0.535,
    b"\n": 1.797,
    b"..": -1.21,
    b". ": -0.56,
    b".\n": -1.04,
    b" 0": 0.303,
    b"0a": 0.619,
    b"aaaa": -0.173,
}


def text_tokens(text: str) -> int:
    classes = byte_classes(text)
    return math.ceil(sum(map(mul, map(classes.count, WEIGHTS), WEIGHTS.values())))


def byte_classes(text: str) -> bytes:
    return text.encode(errors="replace").translate(_CLASSES)


def image_tokens(width: int, height: int) -> int:
    """One token for each 32-pixel square, and one to open and to close the image."""
    return math.ceil(width / _PATCH) * math.ceil(height / _PATCH) + _IMAGE_MARKERS
