"""`bench download` against a stand-in for the hub, and the unpacking of its archives."""

import io
import tarfile
from collections.abc import Iterator
from pathlib import Path

import pytest

from sitelore.bench.download import prepare_screenshots
from sitelore.errors import InvalidInput
from tests.bench.hub_stand_in import Hub
from tests.bench.layout import write_data
from tests.commands import Outcome, sitelore
from tests.runs import png

WEB, BASE, PATCH = (
    f"trajectory_screenshots/{name}.tar.gz"
    for name in ("web_screenshots", "enterprise_screenshots_base", "enterprise_screenshots_patch")
)


def archive(members: dict[str, bytes], *others: tarfile.TarInfo) -> bytes:
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w:gz") as tar:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            tar.addfile(member, io.BytesIO(content))
        for member in others:
            tar.addfile(member)
    return packed.getvalue()


def special(kind: bytes, target: str = "") -> tarfile.TarInfo:
    member = tarfile.TarInfo("w0/1.png")
    member.type, member.linkname = kind, target
    return member


@pytest.fixture
def hub(monkeypatch: pytest.MonkeyPatch) -> Iterator[Hub]:
    source = write_data("source")
    plain = [p for p in source.rglob("*.*") if "screenshots" not in p.relative_to(source).parts]
    files = {path.relative_to(source).as_posix(): path.read_bytes() for path in plain} | {
        WEB: archive({f"./w{n}/0.png": png(n) for n in range(3)}),
        BASE: archive({"e0/0.png": png(10), "e0/1.png": png(11), "w0/0.png": png(12)}),
        PATCH: archive({"e0/0.png": png(20)}),
        "trajectory_screenshots/w3/0.png": png(3),
        "trajectory_screenshots/e0/0.png": png(30),
    }
    with Hub(files) as server:
        monkeypatch.setenv("HF_ENDPOINT", server.url)
        monkeypatch.setenv("HF_TOKEN", "")
        monkeypatch.setattr(
            "huggingface_hub.constants.HF_HUB_OFFLINE", False
        )  # read once, on import
        yield server


def download(*flags: str, status: int = 0) -> Outcome:
    return sitelore("bench", "download", "data", *flags, status=status)


def test_the_data_arrives_valid_and_only_the_patch_overrides(hub: Hub) -> None:
    assert download("--json").json["trajectories_with_screenshots"] == 5
    Path("data").rename("moved")
    assert sitelore("bench", "validate", "moved").out.endswith("valid.\n")
    assert Path("moved/revision.txt").read_text().strip() == hub.commit
    assert Path("moved/screenshots/w0/0.png").read_bytes() == png(0)
    assert {p.name: p.read_bytes() for p in Path("moved/screenshots/e0").iterdir()} == {
        "0.png": png(20)
    }


def test_screenshots_can_come_later_and_nothing_is_fetched_twice(hub: Hub) -> None:
    download("--no-screenshots", f"--revision={hub.commit}")
    assert Path("data/q.png").exists()
    assert "--no-screenshots" in sitelore("bench", "validate", "data", status=1).err
    sitelore("bench", "validate", "data", "--no-screenshots")
    download()
    assert download().out.startswith("Fetched 0 files")
    assert sorted(name for name, _ in hub.fetched) == sorted(hub.files)


def test_a_new_revision_replaces_what_has_changed(hub: Hub) -> None:
    download()
    hub.commit, hub.files[PATCH] = "b" * 40, archive({"e0/2.png": png(21)})
    assert download("--json").json["fetched"] == 1
    assert [path.name for path in Path("data/screenshots/e0").iterdir()] == ["2.png"]


@pytest.mark.parametrize("takes_ranges", [True, False])
def test_a_broken_download_goes_on_in_mid_file(hub: Hub, takes_ranges: bool) -> None:
    hub.breaks_at[WEB], hub.takes_ranges = 1000, takes_ranges
    assert "repeat the command" in download(status=1).err
    assert not Path("data", WEB).exists() and not Path("data/revision.txt").exists()
    hub.breaks_at.clear()
    hub.fetched.clear()
    download()
    assert hub.fetched[0] == (WEB, 1000)
    assert Path("data", WEB).read_bytes() == hub.files[WEB]


def test_a_file_with_the_wrong_hash_is_not_kept(hub: Hub) -> None:
    hub.garbled = {"questions.jsonl"}
    assert "questions.jsonl arrived damaged" in download(status=1).err
    assert not list(Path("data").glob("*questions*"))


def test_a_wrong_name_or_a_stray_path_is_refused(hub: Hub) -> None:
    assert "answered 404" in download("--repository=some/other", status=1).err
    hub.files["../outside"] = b"!"
    assert "outside its folder" in download(status=1).err
    assert not hub.fetched


@pytest.mark.parametrize(
    "content",
    [
        archive({"w0/0.png": b"new", "../../outside": b"!"}),
        archive({"w0/0.png": b"new", "w0\\..\\..\\outside": b"!"}),
        archive({"w0/0.png": b"new"}, special(tarfile.SYMTYPE, "../../outside")),
        archive({"w0/0.png": b"new"}, special(tarfile.LNKTYPE, "../../questions.jsonl")),
        archive({"w0/0.png": b"new"}, special(tarfile.FIFOTYPE)),
        archive({"w0/0.png": bytes(20_000_000)}),
        archive({"w0/0.png": b"new", "w0/1.png": png(1)})[:-600],
        archive({"w0/0.png": b"new"})[:-8] + bytes(8),
        b"<html>",
    ],
    ids=["up", "backslash", "symlink", "hardlink", "pipe", "bomb", "cut", "checksum", "html"],
)
def test_a_bad_archive_leaves_the_earlier_screenshots(content: bytes) -> None:
    path = Path("data", WEB)
    path.parent.mkdir(parents=True)
    path.write_bytes(archive({"w0/0.png": b"old"}, special(tarfile.LNKTYPE, "w0/0.png")))
    prepare_screenshots(Path("data"))
    before = set(Path().rglob("*"))
    path.write_bytes(content)
    with pytest.raises(InvalidInput, match="web_screenshots"):
        prepare_screenshots(Path("data"))
    assert set(Path().rglob("*")) == before
    assert [path.read_bytes() for path in Path("data/screenshots/w0").iterdir()] == [b"old"] * 2


def test_an_absolute_name_is_refused(tmp_path: Path) -> None:
    Path("data", WEB).parent.mkdir(parents=True)
    Path("data", WEB).write_bytes(archive({str(tmp_path / "outside"): b"!"}))
    with pytest.raises(InvalidInput, match="outside its folder"):
        prepare_screenshots(Path("data"))
    assert not (tmp_path / "outside").exists()
