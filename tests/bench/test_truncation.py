"""The official rule: the longest prefix of whole items, counted as one user turn."""

import json
from pathlib import Path

import pytest

from sitelore.bench.reader import ImageGrid, load_tokenizer
from tests.bench.layout import bench_run, read, results
from tests.chat_server import ChatServer
from tests.runs import png

TEMPLATE = """\
{% for message in messages %}open {{ message.role }} {% for part in message.content %}\
{{ part.text if part.type == "text" else "before pad after" }} {% endfor %}{{ eos_token }}\
{% endfor %}{% if add_generation_prompt %} open assistant{% endif %}"""
AROUND = 3  # open, user, end
IMAGES = {
    "patch_size": 16,
    "merge_size": 2,
    "size": {"shortest_edge": 65536, "longest_edge": 2**24},
}


@pytest.fixture
def tokenizer() -> Path:
    """A word is a token."""
    folder = Path("tokenizer")
    folder.mkdir()
    model = {"type": "WordLevel", "vocab": {"?": 0}, "unk_token": "?"}
    described = {"version": "1.0", "pre_tokenizer": {"type": "WhitespaceSplit"}, "model": model}
    (folder / "tokenizer.json").write_text(json.dumps(described))
    (folder / "tokenizer_config.json").write_text(json.dumps({"eos_token": {"content": "end"}}))
    (folder / "chat_template.jinja").write_text(TEMPLATE)
    (folder / "preprocessor_config.json").write_text(json.dumps(IMAGES))
    return folder


@pytest.mark.parametrize(
    ("limit", "kept", "tokens"),
    [(AROUND + 7, 3, 10), (AROUND + 6, 2, 9), (AROUND + 5, 1, 5), (AROUND + 1, 0, 0)],
)
def test_the_longest_fitting_prefix_is_kept(
    data: Path, models: ChatServer, tokenizer: Path, limit: int, kept: int, tokens: int
) -> None:
    items = ["one two", "three four five six", "seven"]
    bench_run(
        *("--method=tests.bench.memories:Says", "--name=own", "--limit=1"),
        f"--option=reply={json.dumps(items)}",
        f"--max-context-tokens={limit}",
        f"--model-option=reader.tokenizer={tokenizer}",
    )
    (result,) = results("own_web_small").values()
    assert [item["value"] for item in result["memory_context"]] == items[:kept]
    assert [part["text"] for part in models.requests[0].parts[2:-1]] == items[:kept]
    assert result["memory_context_original_token_count"] == AROUND + 7
    assert result["memory_context_token_count"] == tokens
    assert result["memory_context_was_truncated"] == (kept < 3)
    assert not result["memory_context_tokens_estimated"]
    assert read("run_args.json", "own_web_small")["sitelore"]["tokenizer"] == "tokenizer"


def test_an_image_counts_as_its_cells(tokenizer: Path) -> None:
    Path("page.png").write_bytes(png(0, (640, 320)))
    counter = load_tokenizer(str(tokenizer))
    assert counter.count([{"type": "image", "value": "page.png"}]) == AROUND + 2 + 20 * 10


@pytest.mark.parametrize(
    ("size", "cells"), [((1280, 720), 40 * 22), ((64, 64), 8 * 8), ((8192, 8192), 128 * 128)]
)
def test_an_image_is_scaled_to_whole_cells_within_bounds(size: tuple[int, int], cells: int) -> None:
    assert ImageGrid(IMAGES).cells(*size) == cells


def test_with_no_tokenizer_the_run_says_that_it_estimated(data: Path, models: ChatServer) -> None:
    assert "token counts are estimated" in bench_run("--limit=1").err
    assert results()["plain"]["memory_context_tokens_estimated"]
    named = bench_run("--name=named", "--model-option=reader.tokenizer=nowhere", status=1)
    assert "cannot load the tokenizer nowhere" in named.err
