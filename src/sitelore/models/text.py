"""Text as search's terms, which index and ranking share, and as a reader's tokens."""

import math
import re
import string
import threading
import zlib
from array import array
from functools import cache
from itertools import chain
from operator import mul

from tantivy import Filter, TextAnalyzer, TextAnalyzerBuilder, Tokenizer

from sitelore.cache import Recent

# Scripts written without spaces: Thai, kana, Chinese characters and Hangul.
_UNSPACED = "[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]"  # slow to compile
# Every ASCII byte but a letter or a digit ends a word.
_WORD_BYTES = bytes(b if b > 127 or chr(b).isalnum() else ord(" ") for b in range(256))
_REMEMBERED_CHARS = 10_000_000
_LONGEST_WORD = 48  # bytes
# A page does not say its language, so each word's letters choose its stemmer.
_CYRILLIC = re.compile("[\u0400-\u04ff]")
_ARABIC = re.compile("[\u0600-\u06ff]")
_TURKISH = re.compile("[ığşĞŞ]")
_FLEETING_VOWEL = re.compile("(?<=..)[ео](?=[кц]$)")  # in список, and not in списка
_TURKISH_ROOT = 5  # letters; its stemmer leaves many of the suffixes on

_PATCH = 32
_IMAGE_MARKERS = 2


def terms(text: str) -> list[str]:
    """Stems in lower case, without accents. Each distinct word is analysed once."""
    return list(chain.from_iterable(map(_terms_of_word.__getitem__, _words(text))))


def term_codes(text: str) -> bytes:
    """The `code_of` each of its terms, as an array of 32-bit numbers."""
    return b"".join(map(_codes_of_word.__getitem__, _words(text)))


def code_of(term: str) -> int:
    """A hash that is odd for a number."""
    return zlib.crc32(term.encode()) & ~1 | term[0].isdigit()


def _words(text: str) -> list[bytes]:
    return text.encode(errors="replace").translate(_WORD_BYTES).split()


def _analysed(word: bytes) -> tuple[str, ...]:
    with _analysing:
        return tuple(_stems(word.decode()))


def _coded(word: bytes) -> bytes:
    return array("I", map(code_of, _terms_of_word[word])).tobytes()


_terms_of_word = Recent(_analysed, _REMEMBERED_CHARS)
_codes_of_word = Recent(_coded, _REMEMBERED_CHARS)
_analysing = threading.Lock()  # tantivy's analysers cannot be shared between threads


def _stems(text: str) -> list[str]:
    if text.isascii():
        return _analyser("english").analyze(text)
    spaced = re.sub(_UNSPACED, lambda match: f" {match[0]} ", text.replace("İ", "i"))
    return [stem for word in _analyser(None).analyze(spaced) for stem in _stem(word)]


def _stem(word: str) -> list[str]:
    if _CYRILLIC.search(word):
        return [_FLEETING_VOWEL.sub("", stem) for stem in _analyser("russian").analyze(word)]
    if _ARABIC.search(word):  # one pass takes off only the first of two prefixes
        return _analyser("arabic").analyze(" ".join(_analyser("arabic").analyze(word)))
    if _TURKISH.search(word):
        return [stem[:_TURKISH_ROOT] for stem in _analyser("turkish").analyze(word)]
    return _analyser("english").analyze(word)


@cache
def _analyser(language: str | None) -> TextAnalyzer:
    """With no language, it only cuts the text into words in lower case."""
    builder = TextAnalyzerBuilder(Tokenizer.simple())
    builder = builder.filter(Filter.remove_long(_LONGEST_WORD)).filter(Filter.lowercase())
    if language == "english":
        builder = builder.filter(Filter.ascii_fold())
    if language:
        builder = builder.filter(Filter.stemmer(language)).filter(Filter.ascii_fold())
    return builder.build()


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
    return _tokens[text]


def _counted(text: str) -> int:
    classes = byte_classes(text)
    return math.ceil(sum(map(mul, map(classes.count, WEIGHTS), WEIGHTS.values())))


_tokens = Recent(_counted, chars=1_000_000)  # a pack is counted as it is made, and as it leaves


def byte_classes(text: str) -> bytes:
    return text.encode(errors="replace").translate(_CLASSES)


def image_tokens(width: int, height: int) -> int:
    """One token for each 32-pixel square, and one to open and to close the image."""
    return math.ceil(width / _PATCH) * math.ceil(height / _PATCH) + _IMAGE_MARKERS
