"""A cluster's screenshots in a shared folder, and in a real S3-compatible server."""

import json
import os
import shutil
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import boto3
import pytest
from botocore.exceptions import BotoCoreError, ClientError

from sitelore.errors import InvalidInput, StoreError
from sitelore.filters import Filter
from sitelore.memory.engine import Engine
from sitelore.models.images import read_screenshot
from sitelore.store.screenshots import ScreenshotCache, ScreenshotFolder
from tests.commands import started, wait_until
from tests.contract.nodes import INSTALLED, free_ports
from tests.contract.stores import ids, put
from tests.runs import pictured, png, run

Open = Callable[..., Engine]

on_a_cluster = pytest.mark.xdist_group("opensearch")
_PORTS = [f"{p}.port{g}" for p in ("s3", "master", "volume", "filer") for g in ("", ".grpc")]


@pytest.fixture
def s3(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Iterator[Any]:
    """A client of SeaweedFS, with the bucket `shots`. No other endpoint or key can be found."""
    ports = dict(zip(_PORTS, free_ports(len(_PORTS)), strict=True))
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    for name, value in {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{ports['s3.port']}",
        "AWS_ACCESS_KEY_ID": "dummy",
        "AWS_SECRET_ACCESS_KEY": "dummy-secret",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "NO_PROXY": "127.0.0.1",
    }.items():
        monkeypatch.setenv(name, value)
    keys = [{"accessKey": "dummy", "secretKey": "dummy-secret"}]
    user = {"name": "test", "credentials": keys, "actions": ["Admin", "Read", "Write", "List"]}
    (folder := tmp_path / "weed").mkdir()
    (folder / "s3.json").write_text(json.dumps({"identities": [user]}))
    flags = ports | {
        "ip": "127.0.0.1",
        "ip.bind": "127.0.0.1",
        "dir": folder,
        "master.telemetry": "false",
        "master.volumeSizeLimitMB": 8,
        "volume.max": 32,
        "s3": "true",
        "s3.config": folder / "s3.json",
        "s3.port.iceberg": 0,
    }
    command = [INSTALLED / "bin" / "weed", "server", *(f"-{k}={v}" for k, v in flags.items())]
    client = boto3.session.Session().client("s3")

    def has_bucket() -> bool:
        assert server.poll() is None, "SeaweedFS has stopped"
        try:
            return bool(client.create_bucket(Bucket="shots"))
        except (BotoCoreError, ClientError):
            return False

    with started(*command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        wait_until(has_bucket)
        yield client


@pytest.mark.heavy
@on_a_cluster
def test_screenshots_in_a_bucket(
    cluster: str, s3: Any, open_engine: Open, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    def in_bucket() -> set[bytes]:
        keys = (each["Key"] for each in s3.list_objects_v2(Bucket="shots")["Contents"])
        return {s3.get_object(Bucket="shots", Key=key)["Body"].read() for key in keys}

    with pytest.raises(StoreError, match="NoSuchBucket"):
        open_engine(f"{cluster}&screenshots=s3://absent")
    s3.put_object(Bucket="shots", Key="team/readme", Body=b"not ours")
    writer = open_engine(f"{cluster}&screenshots=s3://shots/team")
    put(writer, [pictured(run("a"), tmp_path, 1, 2), pictured(run("b"), tmp_path, 2, 3)])
    assert in_bucket() == {b"not ours", png(1), png(2), png(3)}

    engine = open_engine(cluster)  # the store knows where they are
    copy = engine.load("a").screenshots[0]
    assert copy.read_bytes() == png(1)
    engine.forget(Filter.of("a"), dry_run=False)
    engine.reindex()
    assert in_bucket() == {b"not ours", png(2), png(3)} and not copy.exists()
    assert engine.check() == []

    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong-secret")
    with pytest.raises(StoreError, match="SignatureDoesNotMatch"):
        put(open_engine(cluster), [pictured(run("c"), tmp_path, 4)])
    assert ids(engine) == ["b"]


@pytest.mark.heavy
@on_a_cluster
def test_screenshots_in_a_folder(cluster: str, open_engine: Open, tmp_path: Path) -> None:
    put(open_engine(f"{cluster}&screenshots=shared"), [pictured(run("a"), tmp_path, 1)])
    engine = open_engine(cluster)
    path = engine.load("a").screenshots[0]
    assert path.is_relative_to(tmp_path / "shared") and path.read_bytes() == png(1)
    with pytest.raises(InvalidInput, match="keeps its screenshots in"):
        open_engine(f"{cluster}&screenshots=elsewhere")
    engine.forget(Filter.of("a"), dry_run=False)
    assert not path.exists()

    shutil.rmtree("shared")
    with pytest.raises(StoreError, match="mount that folder"):
        put(open_engine(cluster), [pictured(run("b"), tmp_path, 2)])
    assert ids(engine) == []


def test_a_full_cache_drops_the_longest_unused(tmp_path: Path) -> None:
    shelf, images = (
        ScreenshotFolder(tmp_path / "shelf"),
        [read_screenshot(png(n)) for n in range(4)],
    )
    shelf.put_all(images)
    cache = ScreenshotCache(tmp_path / "cache", shelf, capacity=5 * len(png(0)) // 2)
    for age, image in enumerate(images[:3]):
        os.utime(cache.fetch(image.name), (age, age))
    cache.fetch(images[0].name)
    assert cache.fetch(images[3].name).read_bytes() == png(3)
    assert set(cache.names()) == {images[n].name for n in (0, 2, 3)}
    assert not cache.fetch("0" * 32 + ".png").exists()
