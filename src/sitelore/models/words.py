"""Text as the terms that search compares. The index and the ranking share this analysis."""

import re
from itertools import chain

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
