"""Sixteen clients query a server while one inserts. Counts errors, and runs that were lost.

    python -m benchmarks.clients CORPUS [--clients 16]

The server starts with half of the corpus, and is sent the other half.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import cycle
from pathlib import Path

import numpy as np

from benchmarks.corpus import Corpus
from sitelore import Memory, SiteloreError, Trajectory


@contextmanager
def served(store: str) -> Iterator[str]:
    command = [sys.executable, "-m", "sitelore", "serve", "--port", "0", "--json", "--store", store]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as server:
        try:
            yield json.loads(server.stdout.readline())["url"]
        finally:
            server.terminate()


def ask(url: str, questions: list[str], done: threading.Event) -> list[float | SiteloreError]:
    results: list[float | SiteloreError] = []
    with Memory(url) as memory:
        for question in cycle(questions):
            if done.is_set():
                break
            started = time.perf_counter()
            try:
                memory.query(question)
                results.append(time.perf_counter() - started)
            except SiteloreError as error:
                results.append(error)
    return results


def pages(run: Trajectory) -> list[str]:
    return [state.text for state in run.states]


def measure(corpus: Corpus, clients: int, store: str) -> dict[str, object]:
    runs = list(corpus.trajectories.values())
    questions = [question["question"] for question in corpus.questions]
    done = threading.Event()
    with served(store) as url, Memory(url) as writer, ThreadPoolExecutor(clients) as pool:
        for run in runs[::2]:
            writer.insert(run, root=corpus.folder)
        started = time.perf_counter()
        asking = [pool.submit(ask, url, questions[n::clients], done) for n in range(clients)]
        try:
            for run in runs[1::2]:
                writer.insert(run, root=corpus.folder)
        finally:
            done.set()
        results = [result for client in asking for result in client.result()]
        seconds = time.perf_counter() - started
    with Memory(store) as memory:
        lost = [run.id for run in runs if pages(memory.get(run.id)) != pages(run)]
    times = [result for result in results if isinstance(result, float)]
    return {
        "runs inserted meanwhile": len(runs[1::2]),
        "seconds": round(seconds),
        "queries": len(times),
        "queries a second": round(len(times) / seconds, 1),
        "query, median ms": round(1000 * float(np.median(times))),
        "query, 95th percentile ms": round(1000 * float(np.percentile(times, 95))),
        "errors": [str(result) for result in results if not isinstance(result, float)],
        "lost": lost,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, nargs="?", default=Path("benchmarks/trackers"))
    parser.add_argument("--clients", type=int, default=16)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as store:
        figures = measure(Corpus(arguments.corpus), arguments.clients, store)
    print(json.dumps(figures, indent=2))
    sys.exit(bool(figures["errors"] or figures["lost"]))


if __name__ == "__main__":
    main()
