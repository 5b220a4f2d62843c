"""The time that `sitelore proxy` adds to a call.

python -m benchmarks.proxy [CORPUS] [--tasks 30] [--store DIR]

A server with no browser replays recorded pages as Playwright MCP's results, first directly and
then through the proxy, whose store holds the whole corpus. Each run is a named task, so every page
is masked, journalled and looked up.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from benchmarks.corpus import Corpus
from sitelore import Trajectory
from sitelore.page.actions import read_calls
from sitelore.server.hints import HEADING
from tests.proxy.servers import replayer

SITELORE = [sys.executable, "-m", "sitelore"]

Call = tuple[str, dict[str, Any], dict[str, Any] | None]  # with no result, it is the proxy's own


def calls_of(run: Trajectory) -> Iterator[Call]:
    yield "task", {"goal": run.goal}, None
    for state in run.states:
        text = f"### Page\n- Page URL: {state.url}\n### Snapshot\n```yaml\n{state.text}\n```"
        result = {"content": [{"type": "text", "text": text}]}
        match [(call.name, *call.arguments) for call in read_calls(state.action or "")]:
            case [("fill", target, typed)]:
                yield "browser_type", {"target": target, "text": typed}, result
            case [("click", target, *_)]:
                yield "browser_click", {"target": target}, result
            case _:
                yield "browser_navigate", {"url": state.url}, result
    yield "task", {"outcome": run.outcome or "unknown"}, None


def timed(command: Sequence[str], calls: Sequence[Call]) -> tuple[list[float], int]:
    """Milliseconds for each of the browser's calls, and how many results had a hint."""
    times, hints = [], 0
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        for number, (tool, arguments, result) in enumerate(calls):
            call = {"method": "tools/call", "params": {"name": tool, "arguments": arguments}}
            line = json.dumps({"jsonrpc": "2.0", "id": number, **call})
            started = time.perf_counter()
            server.stdin.write(line.encode() + b"\n")
            server.stdin.flush()
            reply = server.stdout.readline()
            if result:
                times.append(1000 * (time.perf_counter() - started))
                hints += HEADING.encode() in reply
    return times, hints


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", nargs="?", type=Path, default=Path("benchmarks/trackers"))
    parser.add_argument("--tasks", type=int, default=30)
    parser.add_argument("--store", help="One that has the corpus already. The tasks are added.")
    given = parser.parse_args()
    runs = list(Corpus(given.corpus).trajectories.values())
    calls = [call for run in runs[:: len(runs) // given.tasks or 1] for call in calls_of(run)]
    browser_calls = [call for call in calls if call[2]]
    with tempfile.TemporaryDirectory() as folder:
        store = ["--store", given.store or f"{folder}/store"]
        if not given.store:
            subprocess.run([*SITELORE, "add", given.corpus, "--no-screenshots", *store], check=True)
        server = replayer(Path(folder), [result for _, _, result in browser_calls])
        direct, _ = timed(server, browser_calls)
        proxied, hints = timed([*SITELORE, "proxy", *store, "--", *server], calls)
    added = [through - plain for through, plain in zip(proxied, direct, strict=True)]
    size = statistics.median(len(result["content"][0]["text"]) for _, _, result in browser_calls)
    print(f"{len(added)} calls, {hints} with a hint; the median page has {size:,.0f} characters")
    print(f"added: median {statistics.median(added):.1f} ms", end=", ")
    print(f"95th percentile {statistics.quantiles(added, n=20)[-1]:.1f} ms")


if __name__ == "__main__":
    main()
