"""Uploads, and screenshots that come inline."""

import io
import json
import zipfile
from pathlib import Path

import pytest

from sitelore import Conflict
from sitelore.formats import archives
from sitelore.formats.sources import data_uri, portable_record
from sitelore.formats.uploads import read_uploads
from sitelore.trajectory import Trajectory
from tests.commands import sitelore
from tests.importers import traces
from tests.runs import png, run, write_lines


def showing(screenshot) -> dict:
    record = run("a")
    record["states"][0]["screenshot"] = screenshot
    return record


def files_of(folder: Path) -> list[tuple[str, bytes]]:
    files = (path for path in folder.rglob("*") if path.is_file())
    return [(str(path.relative_to(folder.parent)), path.read_bytes()) for path in files]


def zipped(files) -> bytes:
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, member in files:
            archive.writestr(name, member)
    return content.getvalue()


def test_an_inline_screenshot_is_the_same_as_its_file(memory):
    Path("0.png").write_bytes(png(1))
    assert memory.insert(showing(data_uri(png(1))))
    assert memory.get("a").states[0].screenshot.read_bytes() == png(1)
    assert not memory.insert(showing(data_uri(png(1))))
    assert not memory.insert(showing("0.png"))
    with pytest.raises(Conflict):
        memory.insert(showing(data_uri(png(2))))


@pytest.mark.parametrize(
    ("uri", "flags"), [(data_uri(png(1)), ["--no-screenshots"]), ("data:image/png;base64,AAAA", [])]
)
def test_an_inline_screenshot_that_is_not_stored_leaves_nothing(uri, flags, memory):
    sitelore("add", write_lines("runs.jsonl", [showing(uri)]), *flags)
    assert memory.get("a").states[0].screenshot is None


def test_only_images_are_sent_to_a_server():
    Path("0.png").write_bytes(png(1))
    Path("private.txt").write_text("not for the server")
    for written, sent in (("0.png", data_uri(png(1))), ("private.txt", "private.txt")):
        record = portable_record(Trajectory.from_dict(showing(written)), Path())
        assert record["states"][0]["screenshot"] == sent


@pytest.mark.parametrize("is_zipped", [False, True])
def test_an_uploaded_folder_gives_the_run_that_add_gives(is_zipped):
    folder = traces.write_episode(traces.EPISODE, traces.order_steps()).absolute()
    files = files_of(folder)
    (source,) = read_uploads([("run.zip", zipped(files))] if is_zipped else files)
    assert source.folder is None
    assert source.place == "run/" * is_zipped + traces.EPISODE
    expected = portable_record(traces.read_one(folder).trajectory, folder)
    assert source.trajectory.to_dict() == expected


def test_an_upload_is_masked_and_finds_the_files_beside_its_log():
    (source,) = read_uploads(files_of(traces.SESSIONS[0]))
    assert "REDACTED" in source.trajectory.states[1].action
    assert source.trajectory.states[4].screenshot.startswith("data:image/png")


def test_an_upload_leads_to_no_file_outside_it(tmp_path):
    outside = tmp_path / "private.png"
    outside.write_bytes(png(1))
    history = json.loads(traces.LATEST_HISTORY.read_bytes())
    for written in (str(outside), "../" * 20 + str(outside), "private.png"):
        history["history"][0]["state"]["screenshot_path"] = written
        for record in (showing(written), history):
            (source,) = read_uploads([("a.json", json.dumps(record).encode())])
            assert source.trajectory.states[0].screenshot in (written, None)
            assert source.folder is None


def test_a_name_cannot_place_a_file_outside_the_upload(tmp_path):
    content = json.dumps(run("a")).encode()
    names = [str(tmp_path / "a.json"), "../" * 20 + str(tmp_path / "b.json")]
    files = [(name, content) for name in names]
    results = list(read_uploads([*files, ("more.zip", zipped(files))]))
    assert [result.trajectory.id for result in results] == ["a"] * 4
    assert not list(tmp_path.glob("*.json"))


def test_bad_uploads_are_reported_by_their_own_names(monkeypatch):
    monkeypatch.setattr(archives, "MAX_ARCHIVE_BYTES", 1000)
    files = [
        ("big.zip", zipped([("a", b"0" * 2000)])),
        ("cut.zip", b"PK\x03\x04"),
        ("a.csv", b"a,b"),
    ]
    big, cut, unknown = map(str, read_uploads(files))
    assert big.startswith("big.zip: the zip file holds over")
    assert cut.startswith("cut.zip: the zip file is damaged")
    assert unknown.startswith("a.csv: the format is unknown")
