"""A sentence-embedding model in ONNX form: its files, wherever they are, and its use."""

import json
import logging
import os
import re
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from sitelore.cache import cache_folder
from sitelore.errors import ModelUnavailable
from sitelore.models.vectors import Vector, unit_length

log = logging.getLogger(__name__)

TOKENIZER = "tokenizer.json"

_WEIGHTS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model.onnx")
_POOLING = "1_Pooling/config.json"
_POOLED_TOKEN = {"pooling_mode_cls_token": 0, "pooling_mode_lasttoken": -1}
_SENTENCE = "sentence_embedding"
_COMPANION = re.compile(rb"model\w*\.onnx[._]data(?:_\d+)?")
_GRAPH_BYTES = 16 << 20  # a larger file holds its weights itself
_REPOSITORY = re.compile(r"\w[\w.-]*/\w[\w.-]*")
_RETRY_SECONDS = 3600

_MAX_TOKENS = 128


def find_model(name: str, insist: bool) -> Path:
    if _is_complete(Path(name)):
        return Path(name)
    if not _REPOSITORY.fullmatch(name):
        raise ModelUnavailable(
            f"it is no folder with {TOKENIZER} and model.onnx; "
            "name such a folder, a Hugging Face repository, openai:MODEL or none"
        )
    folder = cache_folder() / "models" / name
    if not _is_complete(folder):
        with _failure_remembered(folder / "download-failed", insist):
            _download(name, folder)
    return folder


def weights_in(folder: Path) -> Path | None:
    return next((folder / name for name in _WEIGHTS if (folder / name).is_file()), None)


def _companions(weights: Path) -> set[Path]:
    """A graph may name files beside it that hold its weights."""
    graph = weights.read_bytes() if weights.stat().st_size < _GRAPH_BYTES else b""
    return {weights.with_name(name.decode()) for name in _COMPANION.findall(graph)}


def hub_status(error: BaseException | None) -> int | None:
    """The client wraps the answers of a mirror in errors of its own."""
    while error and not hasattr(error, "response"):
        error = error.__cause__
    return getattr(getattr(error, "response", None), "status_code", None)


def _is_complete(folder: Path) -> bool:
    try:
        weights = weights_in(folder)
        needed = [folder / TOKENIZER, *_companions(weights)] if weights else []
        return bool(needed) and all(map(Path.is_file, needed))
    except OSError:
        return False


@contextmanager
def _failure_remembered(mark: Path, insist: bool) -> Iterator[None]:
    """Each `sitelore query` is a new process, and must not wait for a dead network anew."""
    with suppress(OSError):
        if not insist and time.time() - mark.stat().st_mtime < _RETRY_SECONDS:
            raise ModelUnavailable("its download failed lately; `sitelore reindex` tries again")
    try:
        yield
    except ModelUnavailable:
        with suppress(OSError):
            mark.parent.mkdir(parents=True, exist_ok=True)
            mark.touch()
        raise


def _download(repository: str, folder: Path) -> None:
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"  # read once, on import
    from huggingface_hub import hf_hub_download

    def fetch_if_there(name: str) -> bool:
        try:
            return bool(hf_hub_download(repository, name, local_dir=folder))
        except Exception as error:
            if hub_status(error) not in (403, 404):  # a mirror may give either
                raise
        return False

    log.info("Downloading the embedding model %s, once.", repository)
    try:
        with _silenced(logging.getLogger("huggingface_hub")):
            hf_hub_download(repository, TOKENIZER, local_dir=folder)
            fetch_if_there(_POOLING)
            if weights := next(filter(fetch_if_there, _WEIGHTS), None):
                for path in _companions(folder / weights):
                    name = path.relative_to(folder).as_posix()
                    hf_hub_download(repository, name, local_dir=folder)
                return
    except Exception as error:  # the client lets its HTTP library's errors through
        raise ModelUnavailable(
            f"the download to {folder} failed; check the name, the network and that folder"
        ) from error
    raise ModelUnavailable("the repository has no ONNX weights; choose one that has")


def fetch_tokenizer(repository: str, folder: Path) -> None:
    """For a model that runs elsewhere."""
    if not (folder / TOKENIZER).is_file():
        os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"  # read once, on import
        from huggingface_hub import hf_hub_download

        with _silenced(logging.getLogger("huggingface_hub")):
            hf_hub_download(repository, TOKENIZER, local_dir=folder)


def read_tokenizer(folder: Path) -> Any:
    """It neither pads nor truncates."""
    from tokenizers import Tokenizer

    tokenizer: Any = Tokenizer.from_file(str(folder / TOKENIZER))
    if not hasattr(tokenizer, "compile"):  # before 1.0, to which transformers holds it
        tokenizer.no_padding()
        tokenizer.no_truncation()
        return tokenizer
    tokenizer.padding = tokenizer.truncation = None
    return tokenizer.compile()


@contextmanager
def _silenced(logger: logging.Logger) -> Iterator[None]:
    """The client logs each retry and its advice on accounts; a failure is ours to report, once."""
    level = logger.level
    logger.setLevel(logging.CRITICAL)
    try:
        yield
    finally:
        logger.setLevel(level)


class OnnxEmbedder:
    def __init__(self, folder: Path) -> None:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read once, on import
        import onnxruntime

        onnxruntime.disable_telemetry_events()  # in case the program had imported it already
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 4
        try:
            with ThreadPoolExecutor(1) as beside:  # each is a tenth of a `sitelore query`
                load = partial(onnxruntime.InferenceSession, providers=["CPUExecutionProvider"])
                session = beside.submit(load, str(weights_in(folder)), options)
                self._tokenizer, self._session = read_tokenizer(folder), session.result()
            self._inputs = [feed.name for feed in self._session.get_inputs()]
            outputs = [output.name for output in self._session.get_outputs()]
            self._output = _SENTENCE if _SENTENCE in outputs else outputs[0]
            self._token = _pooled_token(folder / _POOLING)
            self._embed_one("a")  # a model of another kind loads, and fails only here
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
        hidden = self._session.run([self._output], {n: feeds[n] for n in self._inputs})[0][0]
        if hidden.ndim == 2:
            hidden = hidden.mean(axis=0) if self._token is None else hidden[self._token]
        pooled: Vector = hidden
        return pooled


def _pooled_token(config: Path) -> int | None:
    """The position of the token that stands for the text; None for the mean of all."""
    modes = json.loads(config.read_bytes()) if config.is_file() else {}
    return next((position for mode, position in _POOLED_TOKEN.items() if modes.get(mode)), None)
