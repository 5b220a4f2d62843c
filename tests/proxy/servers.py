"""The commands that start a browser's MCP server: the two real ones, and one that replays."""

import json
import os
import sys
from pathlib import Path

INSTALLED = Path(__file__).parents[2] / ".tools/browser-mcp/node_modules/.bin"
OFFLINE = {
    "CHROME_DEVTOOLS_MCP_NO_UPDATE_CHECKS": "1",
    "CHROME_DEVTOOLS_MCP_NO_USAGE_STATISTICS": "1",
}


def replayer(folder: Path, results: list[dict], *tools: str) -> list[str]:
    (file := folder / "results.json").write_text(json.dumps(results), encoding="utf-8")
    return [sys.executable, str(Path(__file__).with_name("replayer.py")), str(file), *tools]


def playwright(chromium: str, flags: list[str]) -> list[str]:
    Path("config.json").write_text(json.dumps({"browser": {"launchOptions": {"args": flags}}}))
    options = ["--headless", "--isolated", "--executable-path", chromium, "--config", "config.json"]
    patience = ["--timeout-action", "60000"]
    return [str(INSTALLED / "playwright-mcp"), *options, *patience, *_as_root("--no-sandbox")]


def devtools(chromium: str, flags: list[str]) -> list[str]:
    options = ["--headless", "--isolated", "--executablePath", chromium]
    offline = ["--no-usage-statistics", "--no-performance-crux"]
    passed_on = (f"--chromeArg={flag}" for flag in (*flags, *_as_root("--no-sandbox")))
    return [str(INSTALLED / "chrome-devtools-mcp"), *options, *offline, *passed_on]


def _as_root(flag: str) -> list[str]:
    return [flag] if os.geteuid() == 0 else []
