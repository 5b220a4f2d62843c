"""Retrieval on the packaged sample: real pages, with their screenshots."""

import io
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from benchmarks.tokens import reference_counter
from sitelore import Memory
from sitelore.bench.metrics import recalled
from sitelore.formats.files import read_paths
from sitelore.formats.sources import SAMPLE
from sitelore.models.text import image_tokens, text_tokens
from sitelore.page.read import read_page

QUESTIONS = [json.loads(line) for line in (SAMPLE / "questions.jsonl").read_text().splitlines()]
RUNS = [source.trajectory for source in read_paths([SAMPLE])]


def filled(path, runs, embedder="none"):
    memory = Memory(path, embedder=embedder)
    for run in runs:
        memory.insert(run, root=SAMPLE)
    return memory


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    with filled(tmp_path_factory.mktemp("sample"), RUNS) as memory:
        yield memory


def test_words_alone_find_the_evidence(sample):
    missed = [
        q["id"] for q in QUESTIONS if not recalled(q["evidence"], str(sample.query(q["question"])))
    ]
    assert len(missed) <= 1, missed


@settings(max_examples=150)
@given(
    st.sampled_from([q["question"] for q in QUESTIONS]) | st.text().filter(str.strip),
    st.integers(1, 400) | st.integers(400, 12_000),
    st.integers(0, 3),
)
def test_a_pack_stays_within_its_budget_images_included(sample, question, budget, screenshots):
    pack = sample.query(question, budget=budget, screenshots=screenshots)

    images = 0
    for entry in pack.to_context():
        if entry["type"] == "image":
            with Image.open(entry["value"]) as image:
                images += image_tokens(*image.size)
    assert text_tokens(str(pack)) + images == pack.tokens <= budget
    joined = "".join(entry["value"] for entry in pack.to_context() if entry["type"] == "text")
    assert text_tokens(joined) + images <= budget
    assert "```#" not in joined


def test_every_item_cites_a_state_that_exists(sample):
    lengths = {run.id: len(run.states) for run in RUNS}
    for question in QUESTIONS:
        for item in sample.query(question["question"]).items:
            assert str(item.citations[0]) in item.text
            assert all(c.state < lengths[c.trajectory] for c in item.citations)


def test_every_line_of_a_screen_is_on_a_page_that_it_cites(sample):
    states = {run.id: run.states for run in RUNS}
    ours = ("-- ", "…", "(on several", "(after ", "(without: ")
    for question in QUESTIONS:
        for item in sample.query(question["question"], budget=3000).items:
            pages = [read_page(states[c.trajectory][c.state].text).text for c in item.citations]
            lines = item.text.split("\n")[3:-1] if item.kind == "screen" else []
            whole = [line for line in lines if not line.startswith(ours) and "…" not in line]
            assert [line for line in whole if not any(line in page for page in pages)] == []


def test_a_rescaled_screenshot_from_a_left_out_run_puts_its_screen_first(sample):
    def title(run, index):
        return read_page(run.states[index].text).title

    runs = {run.id: run for run in RUNS}
    trials = [run for run in RUNS if sum(title(other, 1) == title(run, 1) for other in RUNS) > 1]
    right = 0
    for run in trials:
        with Image.open(SAMPLE / run.states[1].screenshot) as image, io.BytesIO() as file:
            image.resize((image.width * 3 // 2, image.height * 3 // 2)).save(file, "PNG")
            pack = sample.query(
                "What now?", file.getvalue(), ids=runs.keys() - {run.id}, screenshots=1
            )
        first = pack.items[0].citations[0]
        right += title(runs[first.trajectory], first.state) == title(run, 1)
        assert pack.items[0].screenshot.is_file()
    assert right >= 0.9 * len(trials) > 10


def test_an_image_costs_a_token_for_each_square_of_32_pixels():
    assert image_tokens(1280, 720) == 40 * 23 + 2


@pytest.mark.heavy
def test_the_token_count_is_within_a_tenth_of_the_reference(sample):
    count = reference_counter()
    packs = [sample.query(q["question"], budget=b) for q in QUESTIONS for b in (500, 2000, 8000)]
    close = [abs(pack.tokens / count(str(pack)) - 1) <= 0.1 for pack in packs]
    assert sum(close) >= 0.95 * len(close)


@pytest.mark.heavy
def test_the_default_model_finds_a_page_by_a_paraphrase(tmp_path):
    question = "Where do I note how long a job took?"
    with filled(tmp_path / "dense", RUNS, embedder=None) as memory:
        assert "Log time" in str(memory.query(question, budget=1000))
