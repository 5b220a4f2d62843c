"""Text as the terms that search compares. The index and the ranking share this analysis."""

import re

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


def spaced(text: str) -> str:
    """Each character of an unspaced script as a word of its own."""
    return text if text.isascii() else _UNSPACED.sub(lambda match: f" {match[0]} ", text)


def terms(text: str) -> list[str]:
    return ANALYZER.analyze(spaced(text))
