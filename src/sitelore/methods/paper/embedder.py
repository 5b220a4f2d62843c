"""The embedder's role, with the paper's rules for what the model is given."""

from bisect import bisect_right
from collections.abc import Sequence

from sitelore.errors import ModelUnavailable
from sitelore.methods.paper.recorded import without_middle
from sitelore.models.embedding import ENDPOINT_PREFIX, NO_EMBEDDER
from sitelore.models.roles import Models
from sitelore.models.tokens import text_tokens
from sitelore.models.vectors import Vector

_MAX_CHARS = 40_000
_MAX_TOKENS = 4096
_INSTRUCTION = "Search a web agent's past runs for the memories that help to answer this"


class PaperEmbedder:
    def __init__(self, models: Models, instruct: bool | None) -> None:
        """Unless told, only Qwen's models get the instruction, as they were trained with one."""
        self.name = models.role("embedder").model or NO_EMBEDDER
        if self.name == NO_EMBEDDER:
            raise ModelUnavailable(
                "this method searches by meaning, and the embedder is none; "
                "unset SITELORE_EMBEDDER, or name a model with --embedder-model"
            )
        self.is_local = not self.name.startswith(ENDPOINT_PREFIX)
        self._instruct = "qwen" in self.name.lower() if instruct is None else instruct
        self._models = models

    def documents(self, texts: Sequence[str]) -> Vector:
        """The texts have been `fitted`."""
        try:
            return self._models.embedder().embed(texts)
        except ModelUnavailable as error:
            raise ModelUnavailable(f"cannot use the embedder {self.name}: {error}") from error

    def query(self, text: str) -> Vector:
        text = f"Instruct: {_INSTRUCTION}\nQuery:{text}" if self._instruct else text
        vector: Vector = self.documents([fitted(text)])[0]
        return vector


def fitted(text: str) -> str:
    """A long text loses its middle, and then all but its first tokens."""
    text = without_middle(text, _MAX_CHARS)
    if text_tokens(text) <= _MAX_TOKENS:
        return text
    lengths = range(0, len(text), 64)
    too_long = bisect_right(lengths, _MAX_TOKENS, key=lambda length: text_tokens(text[:length]))
    return text[: lengths[too_long - 1]]
