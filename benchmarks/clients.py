"""A server's rate of queries for one client and for many, and what a costly request does to others.

    python -m benchmarks.clients CORPUS [--store DIR] [--clients 8] [--seconds 10] [--workers N]

It serves a copy of the corpus's store, which `make recall` builds. One client and many take turns,
twice, so that a drift in the machine's speed falls on both. The clients run on the same cores.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import cycle
from pathlib import Path

import httpx2
import numpy as np

from benchmarks.corpus import Corpus

ROUNDS = 2
COSTLY_LINES = 200_000  # a page near the limit, of which each line is new


@contextmanager
def served(store: Path, flags: list[str]) -> Iterator[str]:
    command = [sys.executable, "-m", "sitelore", "serve", "--port", "0", "--json", "--store", store]
    with subprocess.Popen([*command, *flags], stdout=subprocess.PIPE) as server:
        try:
            yield json.loads(server.stdout.readline())["url"]
        finally:
            server.terminate()


def ask(url: str, questions: Iterator[str] | None, goes_on: Callable[[], bool]) -> list[float]:
    """The seconds of each request, to `/health` if there are no questions. Raises at a failure."""
    times = []
    with httpx2.Client(base_url=url, timeout=None) as web:
        while goes_on():
            started = time.perf_counter()
            if questions:
                web.post("/api/v1/query", json={"question": next(questions)}).raise_for_status()
            else:
                web.get("/health").raise_for_status()
            times.append(time.perf_counter() - started)
            time.sleep(0 if questions else 0.05)
    return times


def crowd(
    url: str, questions: Iterator[str], clients: int, seconds: float
) -> tuple[list[float], float]:
    """Also gives the seconds until the last reply."""
    started = time.perf_counter()
    with ThreadPoolExecutor(clients) as pool:
        asking = [
            pool.submit(ask, url, questions, lambda: time.perf_counter() < started + seconds)
            for _ in range(clients)
        ]
    return [each for client in asking for each in client.result()], time.perf_counter() - started


def beside_a_costly_request(url: str, questions: Iterator[str]) -> dict[str, object]:
    links = (f"\t[{n}] link 'Order {n:x}'" for n in range(COSTLY_LINES))
    body = {"goal": "Find the order", "page": "\n".join(["RootWebArea 'Orders'", *links])}
    with ThreadPoolExecutor(3) as pool:
        costly = pool.submit(httpx2.post, f"{url}/api/v1/advise", json=body, timeout=None)
        queries, health = (
            pool.submit(ask, url, each, lambda: not costly.done()) for each in (questions, None)
        )
    return {
        "its seconds": round(costly.result().raise_for_status().elapsed.total_seconds(), 1),
        "query": spread(queries.result()),
        "/health": spread(health.result()),
    }


def spread(times: list[float]) -> dict[str, int]:
    shares = {"median ms": 50, "95th percentile ms": 95, "slowest ms": 100}
    return {name: round(1000 * np.percentile(times, share)) for name, share in shares.items()}


def measure(url: str, questions: Iterator[str], clients: int, seconds: float) -> dict[str, object]:
    crowd(url, questions, clients, seconds)  # each worker loads the model and maps the sites
    rounds = [{n: crowd(url, questions, n, seconds) for n in (1, clients)} for _ in range(ROUNDS)]
    figures: dict[str, object] = {}
    rates = {}
    for number in (1, clients):
        times = [each for measured in rounds for each in measured[number][0]]
        rates[number] = len(times) / sum(measured[number][1] for measured in rounds)
        figures[f"{number} at once"] = {"a second": round(rates[number], 1), **spread(times)}
    figures["ratio"] = round(rates[clients] / rates[1], 2)
    return figures | {"beside a costly request": beside_a_costly_request(url, questions)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, nargs="?", default=Path("benchmarks/trackers"))
    parser.add_argument("--store", type=Path, help="by default, that of the commonest domain")
    parser.add_argument("--clients", type=int, default=8)
    parser.add_argument("--seconds", type=float, default=10, help="of each turn")
    parser.add_argument("--workers", help="passed to the server")
    arguments = parser.parse_args()
    corpus = Corpus(arguments.corpus)
    domain = max(corpus.domains, key=[each["domain"] for each in corpus.questions].count)
    questions = cycle([each["question"] for each in corpus.questions if each["domain"] == domain])
    flags = ["--workers", arguments.workers] if arguments.workers else []
    with tempfile.TemporaryDirectory() as scratch:
        store = shutil.copytree(arguments.store or corpus.store(domain), Path(scratch, "store"))
        with served(store, flags) as url:
            figures = measure(url, questions, arguments.clients, arguments.seconds)
    print(json.dumps(figures, indent=2))


if __name__ == "__main__":
    main()
