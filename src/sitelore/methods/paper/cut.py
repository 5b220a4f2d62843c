"""Cuts a text for the embedder, as the paper does: its middle, then all but its first tokens."""

import logging
import re
from bisect import bisect_right
from functools import cached_property
from pathlib import Path
from typing import Any

from sitelore.cache import cache_folder
from sitelore.errors import ModelUnavailable
from sitelore.methods.paper.recorded import without_middle
from sitelore.models.onnx import TOKENIZER, fetch_tokenizer, read_tokenizer
from sitelore.models.settings import ENDPOINT_PREFIX, Role
from sitelore.models.text import text_tokens
from sitelore.trajectory import well_formed

log = logging.getLogger(__name__)

_MAX_CHARS = 40_000
_MAX_TOKENS = 4096
_QWEN_ESTIMATE = 5000  # our estimate of a page that is 4,096 tokens in Qwen's larger vocabulary
_REPOSITORY = re.compile(r"\w[\w.-]*/\w[\w.-]*")


class Cut:
    def __init__(self, embedder: Role) -> None:
        self._model, self._named = embedder.model or "", embedder.tokenizer

    def __call__(self, text: str) -> str:
        text = without_middle(text, _MAX_CHARS)
        if len(text.encode(errors="replace")) <= _MAX_TOKENS:  # no token is less than a byte
            return text
        if self._tokenizer is None:
            return _by_estimate(text, _QWEN_ESTIMATE if self.is_qwen else _MAX_TOKENS)
        ids = list(self._tokenizer.encode(well_formed(text), add_special_tokens=False).ids)
        if len(ids) > _MAX_TOKENS:
            text = self._tokenizer.decode(ids[:_MAX_TOKENS], skip_special_tokens=False)
        return text

    @property
    def is_qwen(self) -> bool:
        return "qwen" in self._model.lower()

    @cached_property
    def _tokenizer(self) -> Any:
        """The one that the role names, which must load; else that of an endpoint's model."""
        if self._named:
            return _load(self._named)
        name = self._model.removeprefix(ENDPOINT_PREFIX)
        if name == self._model:  # a local model makes a far shorter cut of its own
            return None
        try:
            return _load(name)
        except ModelUnavailable:
            log.warning(
                "The tokenizer of %s cannot be loaded, so long texts are cut by an estimate. "
                "Name one with --model-option embedder.tokenizer=REPOSITORY.",
                name,
            )
            return None


def _load(name: str) -> Any:
    try:
        folder = Path(name)
        if not (folder / TOKENIZER).is_file() and _REPOSITORY.fullmatch(name):
            folder = cache_folder() / "embedder-tokenizers" / name
            fetch_tokenizer(name, folder)
        return read_tokenizer(folder)
    except Exception:  # both libraries raise plain exceptions
        raise ModelUnavailable(
            f"cannot load the tokenizer {name}; name a Hugging Face repository that can be "
            f"reached, or a folder with {TOKENIZER}"
        ) from None


def _by_estimate(text: str, most: int) -> str:
    if text_tokens(text) <= most:
        return text
    lengths = range(0, len(text), 64)
    too_long = bisect_right(lengths, most, key=lambda length: text_tokens(text[:length]))
    return text[: lengths[too_long - 1]]
