"""The package works outside the checkout, with nothing but its declared dependencies."""

import os
import shutil
import sys
from pathlib import Path

import pytest

from tests.commands import process

ROOT = Path(__file__).resolve().parents[1]
UV = os.environ.get("UV", "uv")

pytestmark = pytest.mark.heavy


def wheel(folder: Path) -> str:
    process(UV, "build", "--out-dir", folder, ROOT)  # by way of the source distribution
    return str(next(folder.glob("*.whl")))


def git_url(folder: Path) -> str:
    """A repository of the checkout as it stands, which may itself have come with no history."""
    folder.mkdir()
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, folder)
    shutil.copytree(ROOT / "src", folder / "src")
    author = ("-c", "user.name=test", "-c", "user.email=test@localhost")
    for command in (["init"], ["add", "."], [*author, "commit", "--no-gpg-sign", "-m", "Copy"]):
        process("git", *command, cwd=folder)
    return f"git+{folder.as_uri()}"


@pytest.mark.parametrize("package", [wheel, git_url])
def test_the_demo_runs_from_a_plain_install(tmp_path: Path, package) -> None:
    process(UV, "venv", "--python", sys.executable, "env")
    process(UV, "pip", "install", "--python", "env", package(tmp_path / "package"))
    sitelore = tmp_path / "env/bin/sitelore"
    assert "Subject cannot be blank" in process(sitelore, "demo", "--store", "demo").out
    stats = process(sitelore, "stats", "--store", "demo", "--json").json
    assert stats["screenshots"] > 0
    assert (stats["vectors"] > 0, stats["vectors_waiting"]) == (True, 0)
    assert process(sitelore, "--version").out.startswith("sitelore ")
    assert list(tmp_path.glob("env/lib/*/site-packages/sitelore/py.typed"))
