"""Times `sitelore bench run --no-reader` on both tiers, each from an empty folder.

    python -m benchmarks.tiers DATA [FLAG...]

The flags go to the command. Processor time includes that of its workers.
"""

import json
import os
import subprocess
import sys
import tempfile
import time

from sitelore.bench.dataset import TIERS


def measure(tier: str, arguments: list[str]) -> float:
    with tempfile.TemporaryDirectory() as out:
        command = ["bench", "run", *arguments, f"--tier={tier}", f"--out={out}", "--no-reader"]
        before, started = os.times(), time.perf_counter()
        printed = subprocess.check_output([sys.executable, "-m", "sitelore", *command, "--json"])
        seconds, after = time.perf_counter() - started, os.times()
    processor = sum(after[2:4]) - sum(before[2:4])
    querying = sum(run["metrics"]["memory_query"]["total_seconds"] for run in json.loads(printed))
    print(
        f"{tier:<7} {seconds:6.1f} s, {querying:5.1f} s in queries, {processor:6.1f} s of processor"
    )
    return seconds


if __name__ == "__main__":
    small, medium = (measure(tier, sys.argv[1:]) for tier in TIERS)
    print(f"Medium takes {medium / small:.2f} times as long as Small.")
