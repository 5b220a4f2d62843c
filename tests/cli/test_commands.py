"""Each command's output and exit status."""

import gzip
import json
from pathlib import Path

import pytest

from sitelore.formats.sources import SAMPLE
from tests.commands import PATIENCE, SITELORE, process, python, sitelore, started, stored_ids
from tests.runs import many_runs, pictured, png, run, write_lines


@pytest.fixture
def filled(tmp_path: Path) -> Path:
    records = [pictured(run("a", outcome="PASS"), tmp_path, 1), run("b", "Gift", tags=["x"])]
    file = write_lines("runs.jsonl", records)
    assert sitelore("add", file).out == "Added 2 runs.\n"
    return file


@pytest.mark.parametrize(
    ("command", "text", "key"),
    [
        ("add runs.jsonl", "Added 0 runs, 2 unchanged.", "unchanged"),
        ("query coupon", "## Screen: New order", "items"),
        ("query coupon --explain", "> why: ", "tokens"),
        ("search coupon", "a:0", 0),
        ("list", "Make an order with Gift", 1),
        ("show a", 'click button "Save"', "states"),
        ("show a:1", "Coupon was saved", "accessibility_tree"),
        ("show a:0 --raw", "\t[1] main ''", "screenshot"),
        ("stats", "shop.example", "trajectories"),
        ("label a b --tag y", "Labelled 2 runs.", "labelled"),
        ("site shop.example --name Shop", "shop.example  Shop", "shop.example"),
        ("forget a --dry-run", "a\nWould forget 1 run.", "ids"),
        ("export a", '"outcome": "PASS"', "goal"),
        ("reindex", "Reindexed 2 runs.", "trajectories"),
        ("check", "The store is sound.", "ok"),
    ],
)
@pytest.mark.usefixtures("filled")
def test_text_and_json(command: str, text: str, key: str | int) -> None:
    assert text in sitelore(*command.split()).out
    assert sitelore(*command.split(), "--json").json[key]
    assert sitelore("--json", *command.split()).json[key]


@pytest.mark.parametrize(
    "command",
    [
        *("query x", "search x", "show a", "label a --tag x", "forget a"),
        *("list", "stats", "site", "export", "reindex", "check"),
    ],
)
def test_only_add_makes_a_store(command: str, store: Path) -> None:
    assert "there is no store" in sitelore(*command.split(), status=1).err
    assert not store.exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["query", " "], "the question is empty; put"),
        (["query", "x", "--budget", "0"], "the budget is 0; give"),
        (["query", "x", "--image", "runs.jsonl"], "not a whole PNG"),
        (["query", "x", "--since", "yesterday"], "write it as 2026-01-31"),
        (["list", "--outcome", "sucess"], "use success, failure or unknown"),
        (["list", "--store", ""], "--store is empty"),
        (["list", "--store", "runs.jsonl"], "is a file, and a store is a folder"),
        (["add", "runs.jsonl", "--store", "runs.jsonl"], "is a file, and a store is a folder"),
        (["add", "runs.jsonl", "--store", "runs.jsonl/below"], "cannot use the store"),
        (["add", "x" * 300], "cannot read the file"),
        (["add", "runs.jsonl", "--store", "localhost:8742"], "put http://"),
        (["show", "z"], "no trajectory z; `sitelore list`"),
        (["show", "a:2"], "its states are 0 to 1"),
        (["show", "a", "--raw"], "as in a:0"),
        (["label", "a"], "nothing to set"),
        (["site", "--name", "Shop"], "give hosts"),
        (["forget"], "name the runs to forget"),
        (["forget", "a", "z"], "no trajectory z"),
        (["forget", "--tag", "", "--outcome", "success"], "is empty"),
        (["export", "out"], "no trajectory out"),
        (["export", "--folder", "runs.jsonl"], "choose another folder"),
        (["reindex", "--embedder", "minilm"], "name such a folder"),
    ],
)
@pytest.mark.usefixtures("filled")
def test_a_mistake_gets_one_line_with_its_remedy(arguments: list[str], message: str) -> None:
    (line,) = sitelore(*arguments, status=1).err.splitlines()
    assert message in line
    assert stored_ids() == ["a", "b"]


@pytest.mark.parametrize("command", ["nonsense", "query", "list --nonsense", "query x --budget y"])
def test_wrong_usage_exits_with_2(command: str) -> None:
    assert "Usage: sitelore" in sitelore(*command.split(), status=2).err


def test_add_reports_bad_records_and_keeps_good_ones(filled: Path) -> None:
    lines = [json.dumps(run("c")), "{oops", json.dumps(run("a", "Other")), json.dumps(run("d"))]
    Path("more.jsonl").write_text("\n".join(lines))
    outcome = sitelore("add", "more.jsonl", "missing.json", "--json", status=1)
    problems = {problem["place"]: problem["cause"] for problem in outcome.json["problems"]}
    assert problems.keys() == {"more.jsonl:2", "more.jsonl:3", "missing.json"}
    assert "--replace" in problems["more.jsonl:3"]
    assert "more.jsonl:2: not valid JSON" in outcome.err
    assert stored_ids() == ["a", "b", "c", "d"]
    assert "1 replaced" in sitelore("add", "more.jsonl", "--replace", status=1).out


def test_one_id_twice_in_a_file() -> None:
    file = write_lines("f.jsonl", [run("a"), run("a"), run("a", "Gift")])
    assert sitelore("add", file, status=1).out == "Added 1 run, 1 unchanged, 1 not added.\n"
    sitelore("add", file, "--replace")
    assert sitelore("export").lines == [run("a", "Gift")]
    assert sitelore("check", "--json").json["ok"]


def test_add_with_nothing_to_add_makes_no_store(store: Path) -> None:
    Path("empty").mkdir()
    assert "no run in a known format" in sitelore("add", "empty", "missing.json", status=1).err
    assert not store.exists()


def test_missing_screenshots_are_mentioned_and_are_no_error(tmp_path: Path) -> None:
    file = write_lines("f.jsonl", [pictured(run("a"), tmp_path, 1, 2)])
    Path("1.png").write_bytes(png(1)[:100])
    assert "1 screenshot could not be read" in sitelore("add", file).err
    assert sitelore("stats", "--json").json["screenshots"] == 1
    sitelore("add", file, "--no-screenshots", "--store", "bare")
    assert sitelore("stats", "--json", "--store", "bare").json["screenshots"] == 0


def test_the_store_is_chosen_by_flag_then_variable_then_default(
    filled: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    sitelore("--store", "flagged", "add", write_lines("f.jsonl", [run("f")]))
    assert (stored_ids("--store", "flagged"), stored_ids()) == (["f"], ["a", "b"])
    monkeypatch.delenv("SITELORE_STORE")
    sitelore("add", filled)
    assert Path(".sitelore/sitelore.db").is_file()


def test_an_exported_folder_carries_labels_and_screenshots(filled: Path) -> None:
    sitelore("label", "a", "--outcome", "failure", "--site", "Shop")
    assert sitelore("export", "--folder", "out", "--json").json["exported"] == 2
    assert "File exists" in sitelore("export", "--folder", "out", status=1).err
    assert sitelore("add", "out", "--json").json["unchanged"] == 2
    sitelore("add", "out", "--store", "copy")
    record = sitelore("show", "a", "--json", "--store", "copy").json
    assert (record["outcome"], record["site"]) == ("failure", "Shop")
    assert Path(record["states"][0]["screenshot"]).read_bytes() == png(1)


@pytest.mark.usefixtures("filled")
def test_an_empty_result_says_why_on_standard_error() -> None:
    outcome = sitelore("query", "zebra")
    assert (outcome.out, "No evidence found" in outcome.err) == ("", True)
    assert "passes the filter" in sitelore("query", "coupon", "--tag", "none").err


def test_a_pipe_in_and_a_pipe_closed_early() -> None:
    content = gzip.compress(write_lines("f.jsonl", many_runs("é", 200)).read_bytes())
    assert process(*SITELORE, "add", "-", stdin=content).out == "Added 200 runs.\n"
    with started(*SITELORE, "export") as child:
        assert json.loads(child.stdout.readline())["id"] == "é0"
        child.stdout.close()
        child.wait(PATIENCE)
        assert b"Error" not in child.stderr.read()


def test_output_is_utf_8_in_any_locale(monkeypatch: pytest.MonkeyPatch) -> None:
    sitelore("add", write_lines("f.jsonl", [run("a", "日本語")]))
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    assert "日本語" in process(*SITELORE, "show", "a:0").out


def test_long_work_shows_progress_on_standard_error(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr("sitelore.cli.output._QUIET_SECONDS", 0)
    outcome = sitelore("add", write_lines("f.jsonl", many_runs("r", 3)), "--json")
    assert "Adding: 3 runs" in outcome.err
    assert outcome.json["added"] == 3


@pytest.mark.usefixtures("filled")
def test_a_query_imports_nothing_that_it_does_not_need() -> None:
    code = "import sys, sitelore.cli\ntry: sitelore.cli.main()\nfinally: print(*sys.modules)"
    loaded = set(python(code, "query", "coupon").out.split())
    assert "sitelore.pack.build" in loaded
    assert not loaded & {
        *("PIL", "filelock", "huggingface_hub", "multiprocessing", "onnxruntime", "openai"),
        *("rich", "tokenizers", "tqdm", "sitelore.atlas.learn", "sitelore.formats"),
    }


def test_the_demo_answers_every_kind_of_question_and_leaves_nothing(tmp_path: Path) -> None:
    out = process(*SITELORE, "demo").out
    assert len({line.partition(":")[0] for line in out.splitlines() if line.endswith("?")}) >= 5
    assert "Subject cannot be blank" in out
    assert not list(tmp_path.iterdir())


def test_the_demo_can_keep_its_sample() -> None:
    packs = sitelore("demo", "--json", "--store", "kept").json
    assert len(packs) >= 5
    assert all(pack["items"] for pack in packs)
    stats = sitelore("stats", "--json", "--store", "kept").json
    assert stats["trajectories"] >= 20
    assert stats["outcomes"]["failure"]
    assert sum(path.stat().st_size for path in SAMPLE.rglob("*") if path.is_file()) <= 2_000_000
