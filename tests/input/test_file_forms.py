"""However a file was saved, the same records come out, and a bad one spoils no other."""

import gzip
import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sitelore.formats import stream
from sitelore.formats.files import read_paths
from sitelore.formats.sources import Problem, Source
from tests.runs import run, write_lines

RECORDS = [
    run("a", "Größe\u2028naïve 😀", note='a "quoted" } brace \\'),
    run(2, extra=[1.5, None, True, {"deep": []}]),
    run("c", "\u0085日本語"),
]
LINES = [json.dumps(record, ensure_ascii=False) for record in RECORDS]
A, B, C = LINES

LAYOUTS = {
    "lines": "\n".join(LINES) + "\n",
    "no last newline": "\n".join(LINES),
    "blank lines": "\n \n" + "\n\n\t\n".join(LINES) + "\n\n",
    "lines with commas": ",\n".join(LINES),
    "no separator": "".join(LINES),
    "joined files with BOMs": "\n\ufeff".join(LINES),
    "array on one line": f"[{', '.join(LINES)}]",
    "array, a record a line": "[\n" + ",\n".join(LINES) + "\n]\n",
    "pretty array": json.dumps(RECORDS, indent=2, ensure_ascii=False),
    "unindented array": json.dumps(RECORDS, indent=0),
    "pretty objects": "\n".join(json.dumps(record, indent="\t") for record in RECORDS),
    "a state a line": "\n".join(line.replace('{"url"', '\n{"url"') for line in LINES),
}
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]


@pytest.fixture(params=[7, 1 << 20], ids=["tiny chunks", "whole"], autouse=True)
def chunk_size(request: pytest.FixtureRequest, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(stream, "_CHUNK", request.param)


def read(content: str | bytes) -> tuple[list[dict], list[str]]:
    Path("f").write_bytes(content.encode() if isinstance(content, str) else content)
    results = list(read_paths([Path("f")]))
    records = [result.trajectory.to_dict() for result in results if isinstance(result, Source)]
    return records, [str(result) for result in results if isinstance(result, Problem)]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_in_every_encoding(layout: str) -> None:
    for encoding in ENCODINGS:
        for newline in ("\n", "\r\n", "\r"):
            content = LAYOUTS[layout].replace("\n", newline).encode(encoding)
            assert read(content) == (RECORDS, []), (encoding, newline)
            assert read(gzip.compress(content)) == (RECORDS, []), (encoding, newline)


def test_one_object() -> None:
    assert read(json.dumps(RECORDS[0], indent=2)) == (RECORDS[:1], [])


@pytest.mark.parametrize("layout", ["{}\n{}\n", "[{}, {}]"])
def test_records_longer_than_a_chunk(layout: str) -> None:
    records = [run(name, padding="x\\" * stream._CHUNK) for name in "ab"]
    assert read(layout.format(*map(json.dumps, records))) == (records, [])


BAD_LINES = {
    "cut in a string": (A[:60], "cut short"),
    "cut after a bracket": ('{"id": "x", "states": [', "cut short"),
    "cut after a comma": ('{"id": "x",', "cut short"),
    "lone brace": ("{", "cut short"),
    "python": ("{'id': 'x'}", "double quotes at line {line}, column 2"),
    "log line": ("[INFO] starting", "not a JSON object"),
    "words": ("exported on Monday", "not a JSON object"),
    "number": ("42", "not a JSON object"),
    "list": ("[1, 2]", "not a JSON object"),
    "no id": ('{"states": [{}]}', '"id" is missing'),
    "no states": ('{"id": "x", "states": []}', "no states"),
    "bad state": ('{"id": "x", "states": [{}, 3]}', "state 1: a state must be an object"),
    "bad page": ('{"id": "x", "states": [{"text": {}}]}', '"text" is an object'),
    "bad time": ('{"id": "x", "time": "01/02/2024", "states": [{}]}', "write it as 2026-01-31"),
    "deep": ('{"id": "x", "a": ' + "[" * 50_000, "levels deep"),
    "long number": ('{"id": ' + "9" * 5000 + "}", "too many digits"),
}


@pytest.mark.parametrize("line", [1, 2, 4])
@pytest.mark.parametrize("name", BAD_LINES)
def test_a_bad_line_is_named_and_the_rest_are_kept(name: str, line: int) -> None:
    text, cause = BAD_LINES[name]
    records, (problem,) = read("\n".join([*LINES[: line - 1], text, *LINES[line - 1 :]]) + "\n")
    assert records == RECORDS
    assert problem.startswith(f"f:{line}: ")
    assert cause.format(line=line) in problem


@given(st.integers(1, len(A) - 1))
def test_a_line_cut_anywhere_costs_only_itself(length: int) -> None:
    records, problems = read(f"{A[:length]}\n{B}\n{C}\n")
    assert records == RECORDS[1:]
    assert [problem[:4] for problem in problems] == ["f:1:"]


@pytest.mark.parametrize("layout", [name for name in LAYOUTS if "array" in name])
@pytest.mark.parametrize("fault", ['"id": 2,,', '"id": "2,', '"id": [2,'])
def test_a_bad_record_in_an_array_spoils_no_other(layout: str, fault: str) -> None:
    records, problems = read(LAYOUTS[layout].replace('"id": 2,', fault))
    assert records == [RECORDS[0], RECORDS[2]]
    assert "not valid JSON" in problems[0]
    assert len(problems) == 1 or layout == "unindented array"


def test_bytes_of_another_encoding_spoil_only_their_record() -> None:
    latin = json.dumps(run("x", "Größe"), ensure_ascii=False).encode("latin-1")
    records, problems = read(b"\n".join([A.encode(), latin, B.encode()]))
    assert records == RECORDS[:2]
    assert problems == ["f:2: the text is not UTF-8 or UTF-16; save the file as UTF-8"]


@pytest.mark.parametrize("content", [f"[{A},\n{B},\n", gzip.compress(f"{A}\n{B}\n".encode())[:-6]])
def test_a_file_that_breaks_off_gives_what_it_has(content: str | bytes) -> None:
    records, (problem,) = read(content)
    assert records == RECORDS[:2]
    assert problem.startswith("f:3: the file breaks off")


@pytest.mark.parametrize("content", ["", "\n\n", "[]", "\ufeff"])
def test_an_empty_file_is_a_problem(content: str) -> None:
    assert read(content) == ([], ["f: the file holds no records; name a trajectory file"])


def test_a_file_of_another_kind_is_reported_in_brief() -> None:
    records, problems = read("id,goal\n" + "1,buy\n" * 500)
    assert not records
    assert len(problems) == 1
    assert "the format is unknown" in problems[0]


def test_a_file_of_nothing_but_bad_records_is_reported_in_brief() -> None:
    records, problems = read('{"id": "a"}\n' * 501)
    assert not records
    assert len(problems) == 4
    assert "none of its 501 records" in problems[-1]


@given(st.binary(max_size=200) | st.text('{}[]",:\\\n a1', max_size=60))
def test_noise_is_reported_and_never_raises(content: str | bytes) -> None:
    records, problems = read(content)
    assert problems
    assert not records


def ids_below(folder: Path) -> list[str]:
    return [source.trajectory.id for source in read_paths([folder])]


def test_a_folder_is_searched_at_every_depth(tmp_path: Path) -> None:
    names = ["trajectories.1.jsonl", "trajectories.2.jsonl", "x.JSON", "sub/y.ndjson"]
    for name in [*names, ".hidden/z.json", "notes.txt"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        write_lines(name, [run(name)])
    (tmp_path / "loop").symlink_to(tmp_path)
    assert ids_below(tmp_path) == names


@pytest.mark.usefixtures("memory")
def test_a_data_sets_other_files_and_a_store_are_passed_over(tmp_path: Path) -> None:
    (tmp_path / "set/haystacks").mkdir(parents=True)
    write_lines("set/trajectories.jsonl", [run("a")])
    write_lines("set/questions.jsonl", [{"id": "q"}])
    write_lines("set/haystacks/small.json", [{"q": ["a"]}])
    assert ids_below(tmp_path) == ["a"]
