"""Each framework pins packages that clash with the other's, so each has a Python of its own."""

from pathlib import Path

import pytest

from tests.commands import process
from tests.runs import run, write_lines

pytestmark = pytest.mark.heavy

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("framework", ["browsergym", "browser-use"])
def test_the_real_framework_is_recorded_and_advised(framework, chromium, tmp_path, monkeypatch):
    python = ROOT / ".tools" / framework / "bin/python"
    assert python.exists(), f"{framework} is not installed; run .ci/parts/frameworks.sh"
    monkeypatch.setenv("BROWSER_USE_CONFIG_DIR", str(tmp_path))
    script = f"tests.recording.real_{framework.replace('-', '_')}"
    process(python, "-m", script, chromium, cwd=ROOT)
    process(python, "-m", "sitelore", "add", write_lines("runs.jsonl", [run("a", "Coupon")]))
    assert "Coupon" in process(python, "-m", "sitelore", "query", "voucher").out  # by meaning
