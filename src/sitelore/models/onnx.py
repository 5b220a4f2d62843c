"""A sentence-embedding model in ONNX form, run on this machine."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from sitelore.errors import ModelUnavailable
from sitelore.models.download import TOKENIZER, weights_in
from sitelore.models.vectors import Vector, unit_length

_MAX_TOKENS = 128


class OnnxEmbedder:
    def __init__(self, folder: Path) -> None:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read once, on import
        import onnxruntime
        from tokenizers import Tokenizer

        onnxruntime.disable_telemetry_events()  # in case the program had imported it already
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 4
        try:
            tokenizer = Tokenizer.from_file(str(folder / TOKENIZER))
            tokenizer.padding = tokenizer.truncation = None
            self._tokenizer = tokenizer.compile()
            self._session = onnxruntime.InferenceSession(
                str(weights_in(folder)), options, providers=["CPUExecutionProvider"]
            )
            self._inputs = [feed.name for feed in self._session.get_inputs()]
            self._embed_one("")  # a model of another kind loads, and fails only here
        except Exception as error:  # neither library has an error class of its own
            raise ModelUnavailable(
                f"{folder} holds no working text embedding model; replace its files"
            ) from error

    def embed(self, texts: Sequence[str]) -> Vector:
        # One text a run: a quantised model's output shifts with the other texts in its batch.
        if len(texts) == 1:
            return unit_length(self._embed_one(texts[0])[np.newaxis])
        with ThreadPoolExecutor(os.cpu_count()) as threads:
            return unit_length(np.stack(list(threads.map(self._embed_one, texts))))

    def _embed_one(self, text: str) -> Vector:
        tokens = list(self._tokenizer.encode(text[: 16 * _MAX_TOKENS]).ids)
        del tokens[_MAX_TOKENS - 1 : -1]  # the last one marks the end
        ids = np.array([tokens], np.int64)
        feeds = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
        }
        hidden = self._session.run(None, {name: feeds[name] for name in self._inputs})[0]
        pooled: Vector = hidden[0].mean(axis=0) if hidden.ndim == 3 else hidden[0]
        return pooled
