"""What text and images cost in a reader's context, estimated with no tokenizer."""

import math
import string
from operator import mul

_PATCH = 32
_IMAGE_MARKERS = 2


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
