"""A sentence-embedding model in ONNX form, run on this machine."""

import logging
import os
import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from sitelore.errors import ModelUnavailable
from sitelore.models.vectors import Vector, unit_length

log = logging.getLogger(__name__)

_TOKENIZER = "tokenizer.json"
_WEIGHTS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model.onnx")
_REPOSITORY = re.compile(r"\w[\w.-]*/\w[\w.-]*")
_MAX_TOKENS = 128


class OnnxEmbedder:
    def __init__(self, name: str) -> None:
        folder = _find(name)
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read once, on import
        import onnxruntime
        from tokenizers import Tokenizer

        onnxruntime.disable_telemetry_events()  # in case the program had imported it already
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 4
        try:
            tokenizer = Tokenizer.from_file(str(folder / _TOKENIZER))
            tokenizer.padding = tokenizer.truncation = None
            self._tokenizer = tokenizer.compile()
            self._session = onnxruntime.InferenceSession(
                str(_weights(folder)), options, providers=["CPUExecutionProvider"]
            )
        except Exception as error:  # neither library has an error class of its own
            raise ModelUnavailable(f"the files in {folder} do not load; replace them") from error
        self._inputs = [feed.name for feed in self._session.get_inputs()]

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


def _weights(folder: Path) -> Path | None:
    return next((folder / name for name in _WEIGHTS if (folder / name).is_file()), None)


def _is_complete(folder: Path) -> bool:
    return (folder / _TOKENIZER).is_file() and _weights(folder) is not None


def _find(name: str) -> Path:
    if _is_complete(Path(name)):
        return Path(name)
    if not _REPOSITORY.fullmatch(name):
        raise ModelUnavailable(
            f"it is no folder with {_TOKENIZER} and model.onnx; "
            "name such a folder, a Hugging Face repository, openai:MODEL or none"
        )
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    folder = cache / "sitelore" / "models" / name
    if not _is_complete(folder):
        _download(name, folder)
    return folder


def _download(repository: str, folder: Path) -> None:
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import RemoteEntryNotFoundError

    log.info("Downloading the embedding model %s, once.", repository)
    try:
        hf_hub_download(repository, _TOKENIZER, local_dir=folder)
        for weights in _WEIGHTS:
            try:
                hf_hub_download(repository, weights, local_dir=folder)
            except RemoteEntryNotFoundError:
                continue
            return
    except Exception as error:  # the client lets its HTTP library's errors through
        raise ModelUnavailable("the download failed; check the name and the network") from error
    raise ModelUnavailable("the repository has no ONNX weights; choose one that has")
