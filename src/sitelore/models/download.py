"""Finds an ONNX model's files: in a folder, in the cache, or on Hugging Face."""

import logging
import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from sitelore.cache import cache_folder
from sitelore.errors import ModelUnavailable

log = logging.getLogger(__name__)

TOKENIZER = "tokenizer.json"

_WEIGHTS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model.onnx")
_REPOSITORY = re.compile(r"\w[\w.-]*/\w[\w.-]*")
_RETRY_SECONDS = 3600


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


def _is_complete(folder: Path) -> bool:
    try:
        return (folder / TOKENIZER).is_file() and weights_in(folder) is not None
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
    from huggingface_hub.errors import RemoteEntryNotFoundError

    log.info("Downloading the embedding model %s, once.", repository)
    try:
        with _silenced(logging.getLogger("huggingface_hub")):
            hf_hub_download(repository, TOKENIZER, local_dir=folder)
            for weights in _WEIGHTS:
                with suppress(RemoteEntryNotFoundError):
                    hf_hub_download(repository, weights, local_dir=folder)
                    return
    except Exception as error:  # the client lets its HTTP library's errors through
        raise ModelUnavailable(
            f"the download to {folder} failed; check the name, the network and that folder"
        ) from error
    raise ModelUnavailable("the repository has no ONNX weights; choose one that has")


@contextmanager
def _silenced(logger: logging.Logger) -> Iterator[None]:
    """The client logs each retry and its advice on accounts; a failure is ours to report, once."""
    level = logger.level
    logger.setLevel(logging.CRITICAL)
    try:
        yield
    finally:
        logger.setLevel(level)
