"""Times inserts and queries on three real OpenSearch nodes, then kills one during inserts.

    python -m benchmarks.cluster [CORPUS] [--copies 1 10] [--questions 60]

Needs .ci/parts/opensearch.sh and 5 GB of memory. Run it on an idle machine. It fails if a run
that was acknowledged is lost.
"""

import argparse
import json
import multiprocessing
import os
import statistics
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import count, pairwise
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.corpus import Corpus
from benchmarks.grow import Grower
from benchmarks.speed import median_ms, seconds
from sitelore import Memory, SiteloreError
from sitelore.filters import EVERYTHING, Filter
from sitelore.formats.files import read_paths
from sitelore.memory.engine import Engine
from sitelore.models.embedding import load_embedder
from sitelore.models.settings import DEFAULT_EMBEDDER
from sitelore.models.vectors import quantise
from tests.contract.nodes import Node, running_nodes

Figures = dict[str, Any]

NAME = "bench"
WRITERS = 2
_RUNS_BEFORE_THE_KILL = 40
_RUNS_AFTER_THE_KILL = 80
_SMALL_HAYSTACK = 100  # runs


def add_file(url: str, path: Path) -> float:
    """Runs in a process of its own. Returns the seconds of CPU that it took."""
    started = time.process_time()
    with closing(Engine(url, create=False, embedder="none")) as engine:
        if problems := engine.add(read_paths([path])).problems:
            raise RuntimeError(problems)
    return time.process_time() - started


def cluster_cpu(node: Node) -> float:
    nodes = node.ask("GET", "/_nodes/stats/process")["nodes"].values()
    return sum(each["process"]["cpu"]["total_in_millis"] for each in nodes) / 1000


def time_inserts(url: str, node: Node, records: list[dict[str, Any]]) -> Figures:
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, f"{number}.jsonl") for number in range(WRITERS)]
        for number, file in enumerate(files):
            file.write_text("".join(json.dumps(run) + "\n" for run in records[number::WRITERS]))
        with multiprocessing.get_context("spawn").Pool(WRITERS) as pool:
            started, cpu = time.perf_counter(), cluster_cpu(node)
            writers_cpu = sum(pool.starmap(add_file, [(url, file) for file in files]))
            elapsed = time.perf_counter() - started
    return {
        "runs a second": round(len(records) / elapsed, 1),
        "writers' CPU, ms a run": round(1000 * writers_cpu / len(records)),
        "nodes' CPU, ms a run": round(1000 * (cluster_cpu(node) - cpu) / len(records)),
    }


def fill_vectors(engine: Engine) -> None:
    """With random ones. Their values do not change the work of a search that rescores by them."""
    width = load_embedder(DEFAULT_EMBEDDER).embed(["width"]).shape[1]
    noise = np.random.default_rng(0)
    while True:
        with engine.backend.read(EVERYTHING) as haystack:
            gists = haystack.unembedded(5000)
        if not gists:
            return
        vectors = map(quantise, noise.normal(size=(len(gists), width)))
        engine.backend.put_vectors(DEFAULT_EMBEDDER, dict(zip(gists, vectors, strict=True)))


def time_queries(url: str, node: Node, questions: list[str], some_ids: list[str]) -> Figures:
    warm_up, timed = questions[::2], questions[1::2]
    with Memory(url) as memory:
        for question in warm_up:
            memory.query(question)
        cpu = cluster_cpu(node)
        whole = [seconds(memory.query, question) for question in timed]
        cpu = cluster_cpu(node) - cpu
        narrow = [seconds(lambda q: memory.query(q, ids=some_ids), question) for question in timed]
        stats = memory.stats()
    return {
        "query, median ms": median_ms(whole),
        "query, 95th percentile ms": round(1000 * float(np.percentile(whole, 95))),
        "nodes' CPU, ms a query": round(1000 * cpu / len(timed)),
        f"query of {_SMALL_HAYSTACK} runs, median ms": median_ms(narrow),
        **{name: stats[name] for name in ("trajectories", "states", "sections", "vectors")},
        "MB without replicas": stats["bytes"] // 10**6,
    }


def kill_during_inserts(url: str, nodes: list[Node], grower: Grower, first_copy: int) -> Figures:
    """The node killed is the cluster's manager, and holds primary shards."""
    manager = nodes[0].ask("GET", "/_cat/cluster_manager?format=json")[0]["node"]
    (victim,) = (node for node in nodes if node.name == manager)
    shards = victim.ask("GET", f"/_cat/shards/{NAME}.*?format=json")
    primaries = [shard["node"] for shard in shards if shard["prirep"] == "p"]
    records = (record for number in count(first_copy) for record in grower.copy(number))
    acknowledged: dict[str, tuple[float, float]] = {}  # when, and after how long
    failed: list[str] = []
    mutex, killed_at = threading.Lock(), 0

    def insert_until_done() -> None:
        nonlocal killed_at
        with Memory(url, embedder="none") as memory:
            while (
                not killed_at or len(acknowledged) + len(failed) < killed_at + _RUNS_AFTER_THE_KILL
            ):
                with mutex:
                    record = next(records)
                    if not killed_at and len(acknowledged) >= _RUNS_BEFORE_THE_KILL:
                        victim.kill()  # while the other writers are in mid-insert
                        killed_at = len(acknowledged)
                try:
                    took = seconds(memory.insert, record)
                    acknowledged[record["id"]] = time.monotonic(), took
                except SiteloreError as error:
                    failed.append(str(error))

    with ThreadPoolExecutor(2 * WRITERS) as pool:
        for writer in [pool.submit(insert_until_done) for _ in range(2 * WRITERS)]:
            writer.result()
    lost = losses(url, set(acknowledged))
    victim.start()
    victim.wait_until(lambda h: h["number_of_nodes"] == len(nodes) and h["status"] == "green")
    moments, durations = zip(*acknowledged.values(), strict=True)
    return {
        "primary shards on the killed node": f"{primaries.count(manager)} of {len(primaries)}",
        "acknowledged before the kill": killed_at,
        "acknowledged after it": len(acknowledged) - killed_at,
        "failed": failed,
        "one insert before the kill, median ms": round(
            1000 * statistics.median(durations[:killed_at])
        ),
        "longest pause, s": round(max(b - a for a, b in pairwise(sorted(moments))), 1),
        "lost": lost + losses(url, set(acknowledged)),
    }


def losses(url: str, ids: set[str]) -> list[str]:
    """The runs that are missing, and what `sitelore check` finds in the others and their atlas."""
    with closing(Engine(url, create=False, embedder="none")) as engine:
        missing = ids - {run.id for run in engine.runs(Filter.of(ids))}
        return [*missing, *engine.check(lambda runs: (run for run in runs if run.id in ids))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, nargs="?", default=Path("benchmarks/trackers"))
    parser.add_argument("--copies", type=int, nargs="+", default=[1, 10], help="sizes, in corpora")
    parser.add_argument("--questions", type=int, default=60, help="how many are timed")
    arguments = parser.parse_args()
    corpus = Corpus(arguments.corpus)
    grower = Grower(corpus.trajectories.values())
    order = np.random.default_rng(0).permutation(len(corpus.questions))[: 2 * arguments.questions]
    questions = [corpus.questions[number]["question"] for number in order]
    some_ids = [record["id"] for record in grower.copy(0)][:_SMALL_HAYSTACK]

    def show(figures: Figures) -> None:
        print(json.dumps(figures | {"load": round(os.getloadavg()[0], 1)}, indent=2), flush=True)

    with running_nodes(3, "-Xms1g -Xmx1g") as nodes:
        url = f"opensearch://{','.join(node.address for node in nodes)}/{NAME}?replicas=1"
        with closing(Engine(url, create=True)) as engine:
            engine.vectors.adopt()
            nodes[0].wait_until(lambda health: health["status"] == "green")
            for done, wanted in pairwise([0, *arguments.copies]):
                records = [run for number in range(done, wanted) for run in grower.copy(number)]
                show(time_inserts(url, nodes[0], records))
                fill_vectors(engine)
                show(time_queries(url, nodes[0], questions, some_ids))
        show(outcome := kill_during_inserts(url, nodes, grower, arguments.copies[-1]))
    if outcome["lost"]:
        raise SystemExit("acknowledged runs were lost")


if __name__ == "__main__":
    main()
