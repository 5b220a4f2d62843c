"""Other models than the default: their files, and the way each makes one vector of its tokens."""

import json
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from sitelore.models.embedding import load_embedder
from sitelore.models.onnx import find_model

TOKENIZER = {
    "version": "1.0",
    "added_tokens": [],
    "pre_tokenizer": {"type": "Whitespace"},
    "model": {"type": "WordLevel", "vocab": {"a": 0, "b": 1, "c": 2}, "unk_token": "a"},
}


def field(number, *values):
    """One short field of a protocol buffer, whose values are bytes, text or one small number."""
    if isinstance(values[0], int):
        return bytes([number << 3, values[0]])
    content = b"".join(each.encode() if isinstance(each, str) else each for each in values)
    size = len(content)
    return (
        bytes([number << 3 | 2, *([size] if size < 128 else [size & 127 | 128, size >> 7])])
        + content
    )


def graph(with_sentence):
    """Looks each token up in a table that a companion holds. Its own pooling is the maximum."""

    def node(kind, inputs, output, *more):
        return field(
            1, *(field(1, each) for each in inputs), field(2, output), field(4, kind), *more
        )

    def value(number, name, kind):
        return field(number, field(1, name), field(2, field(1, field(1, kind))))

    def attribute(name, given, kind):
        return field(5, field(1, name), given, bytes([0xA0, 1, kind]))

    place = field(13, field(1, "location"), field(2, "model.onnx_data")), field(14, 1)
    parts = [
        node("Gather", ["table", "input_ids"], "last_hidden_state"),
        field(2, "graph"),
        field(5, field(1, 3), field(1, 3), field(2, 1), field(8, "table"), *place),
        value(11, "input_ids", 7),
        value(12, "last_hidden_state", 1),
    ]
    if with_sentence:
        how = attribute("axes", field(8, 1), 7), attribute("keepdims", field(3, 0), 2)
        parts.append(node("ReduceMax", ["last_hidden_state"], "sentence_embedding", *how))
        parts.append(value(12, "sentence_embedding", 1))
    return field(1, 8) + field(7, *parts) + field(8, field(2, 13))


@pytest.fixture
def repository(monkeypatch):
    """The files of `owner/model` at the hub."""

    def download(repository, name, local_dir):
        if name not in files:
            error = OSError(name)
            error.response = SimpleNamespace(status_code=404)
            raise error
        path = Path(local_dir, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(files[name])
        return str(path)

    files = {
        "tokenizer.json": json.dumps(TOKENIZER).encode(),
        "onnx/model.onnx": graph(with_sentence=False),
        "onnx/model.onnx_data": np.eye(3, dtype=np.float32).tobytes(),
    }
    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
    return files


@pytest.mark.parametrize(
    ("mode", "with_sentence", "direction"),
    [
        ("pooling_mode_mean_tokens", False, [1, 2, 1]),
        ("pooling_mode_cls_token", False, [1, 0, 0]),
        ("pooling_mode_lasttoken", False, [0, 0, 1]),
        ("pooling_mode_cls_token", True, [1, 1, 1]),
    ],
)
def test_tokens_are_pooled_as_the_model_says(repository, mode, with_sentence, direction):
    repository["1_Pooling/config.json"] = json.dumps({mode: True}).encode()
    repository["onnx/model.onnx"] = graph(with_sentence)
    (vector,) = load_embedder("owner/model").embed(["a b b c"])
    assert vector == pytest.approx(direction / np.linalg.norm(direction))


def test_a_folder_that_lacks_the_weights_companion_is_completed(repository):
    companion = find_model("owner/model", insist=True) / "onnx/model.onnx_data"
    companion.unlink()
    assert load_embedder("owner/model").embed(["b"]).tolist() == [[0, 1, 0]]
