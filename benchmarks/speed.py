"""Times adding, querying and forgetting, beside the peer: on a corpus, and on it grown by copies.

    python -m benchmarks.speed [CORPUS] [--scales 1 10]

Scale 1 is the corpus as it is, with default settings and real vectors. Needs Linux and an idle
machine, and for ten times longruns 6 GB of disk.
"""

import argparse
import compileall
import gzip
import json
import multiprocessing
import shutil
import sqlite3
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from contextlib import closing, suppress
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

import sitelore
from benchmarks import peer
from benchmarks.corpus import Corpus
from benchmarks.grow import Grower, original_of
from sitelore import Memory
from sitelore.filters import EVERYTHING
from sitelore.memory.engine import Engine
from sitelore.models.embedding import load_embedder
from sitelore.models.settings import DEFAULT_EMBEDDER
from sitelore.models.vectors import quantise

WORK = Path("build/speed")

_WARM_UP = "Which fields does the settings form have?"
_AFTER_INSERT = 15
_WHOLE_PROCESS = 15
_PEER = "peer.db"
_SHARED_PREFIX = 60  # characters by which a copy's gist is traced to its original
_NOISE = 0.025  # for each dimension, which leaves a cosine of about 0.9 with the original


def seconds(work: Callable[..., object], *arguments: Any) -> float:
    started = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - started


def median_ms(times: Iterable[float]) -> int:
    return round(1000 * statistics.median(times))


def run_command(*arguments: str | Path) -> tuple[float, int]:
    """Seconds, and the peak memory in MB of the process and its workers together."""
    started = time.perf_counter()
    command = [sys.executable, "-m", "sitelore", *map(str, arguments)]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    peaks: dict[str, int] = {}
    while process.poll() is None:
        with suppress(OSError, IndexError):
            tasks = Path(f"/proc/{process.pid}/task").glob("*/children")
            for pid in [str(process.pid), *(p for task in tasks for p in task.read_text().split())]:
                peaks[pid] = peak_mb(pid)
        time.sleep(0.02 if time.perf_counter() - started < 5 else 0.5)
    if process.returncode:
        raise SystemExit(f"failed: {' '.join(command)}")
    return time.perf_counter() - started, sum(peaks.values())


def peak_mb(pid: str) -> int:
    return int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0]) // 1024


def fill_vectors(store: Path) -> None:
    """Embeds one gist of each family of copies, and gives the others its vector with noise.

    Embedding them all would take an hour at the larger size. A search does the same work on these.
    """
    model = load_embedder(DEFAULT_EMBEDDER)
    noise = np.random.default_rng(0)
    originals: dict[str, np.ndarray] = {}
    with closing(Engine(store, create=False, embedder=DEFAULT_EMBEDDER)) as engine:
        engine.vectors.adopt()
        while True:
            with engine.backend.read(EVERYTHING) as haystack:
                gists = {gist: original_of(gist) for gist in haystack.unembedded(20_000)}
            if not gists:
                return
            new = {
                t[:_SHARED_PREFIX]: t for t in gists.values() if t[:_SHARED_PREFIX] not in originals
            }
            if new:
                originals.update(zip(new, model.embed(list(new.values())), strict=True))
            bases = np.stack([originals[text[:_SHARED_PREFIX]] for text in gists.values()])
            vectors = map(quantise, bases + noise.normal(0, _NOISE, bases.shape))
            engine.backend.put_vectors(DEFAULT_EMBEDDER, dict(zip(gists, vectors, strict=True)))


def time_in_use(store: Path, questions: list[str], runs: list[dict[str, Any]]) -> dict[str, int]:
    """Runs in a process of its own. Each question is asked once, so only the process is warm."""
    later = questions[:: len(questions) // len(runs)][: len(runs)]
    with Memory(store, create=False) as memory:
        memory.query(_WARM_UP)
        warm = [seconds(memory.query, each) for each in questions if each not in later]
        inserts, after_insert = [], []
        for run, question in zip(runs, later, strict=True):
            inserts.append(seconds(memory.insert, run))
            after_insert.append(seconds(memory.query, question))
        forgets = [seconds(partial(memory.forget, run["id"], erase=False)) for run in runs]
    return {
        "warm query, median ms": median_ms(warm),
        "warm query, 95th percentile ms": round(1000 * float(np.percentile(warm, 95))),
        "query straight after an insert, median ms": median_ms(after_insert),
        "one insert with its vectors, median ms": median_ms(inserts),
        "forgetting one run with no erasure, median ms": median_ms(forgets),
        "querying, peak MB": peak_mb("self"),
    }


def time_peer(database: Path, questions: list[str]) -> list[float]:
    with closing(sqlite3.connect(database)) as db:
        peer.search(db, _WARM_UP)
        return [seconds(peer.search, db, question) for question in questions]


def write_runs(corpus: Corpus, scale: int, path: Path) -> None:
    if scale > 1:
        Grower(corpus.trajectories.values()).write(path, scale)
        return
    (given,) = corpus.folder.glob("trajectories.jsonl*")
    with (gzip.open if given.suffix == ".gz" else open)(given, "rb") as lines:
        path.write_bytes(lines.read())


def new_runs(corpus: Corpus) -> list[dict[str, Any]]:
    """Copies of some runs from all over the corpus, so that its largest sites are among them."""
    runs = [run for run in corpus.trajectories.values() if 3 < len(run.states) < 20]
    return list(Grower(runs[:: len(runs) // _AFTER_INSERT][:_AFTER_INSERT]).copy(600))


def store_at(scale: int) -> Path:
    return WORK / f"times-{scale}" / "store"


def build(corpus: Corpus, scale: int) -> dict[str, float]:
    store = store_at(scale)
    shutil.rmtree(store.parent, ignore_errors=True)
    store.parent.mkdir(parents=True)
    write_runs(corpus, scale, trajectories := store.with_name("trajectories.jsonl"))
    raw = trajectories.stat().st_size
    figures: dict[str, float] = {"file, MB": raw // 10**6}
    add = ("add", trajectories, "--store", store, "--no-screenshots")
    if scale == 1:
        before = seconds(peer.build, trajectories, store.with_name(_PEER))
        took, memory = run_command(*add)
        store.with_name(_PEER).unlink()
        after = seconds(peer.build, trajectories, store.with_name(_PEER))
        figures["peer build, s"] = round((before + after) / 2, 1)
        figures["add until fully searchable, s"] = round(took, 1)
    else:
        took, memory = run_command(*add, "--embedder", "none")
        figures["add until searchable by words, s"] = round(took, 1)
        fill_vectors(store)
    trajectories.unlink()
    with Memory(store) as opened:
        stats = opened.stats()
    figures |= {name: stats[name] for name in ("states", "sections", "screens", "vectors")}
    figures["adding, peak MB"] = memory
    figures["store, MB"] = stats["bytes"] // 10**6
    figures["store, % of the file"] = round(100 * stats["bytes"] / raw, 1)
    return figures


def use(corpus: Corpus, scales: list[int]) -> dict[int, dict[str, float]]:
    """What is compared takes turns, so that a drift in the machine's speed falls on both."""
    questions = [question["question"] for question in corpus.questions]
    whole: dict[int, list[float]] = {scale: [] for scale in scales}
    for question, scale in product(questions[:_WHOLE_PROCESS], scales):
        whole[scale].append(run_command("query", question, "--store", store_at(scale))[0])
    figures: dict[int, dict[str, float]] = {}
    for scale in scales:
        store, peers = store_at(scale), questions if scale == 1 else []
        searches = time_peer(store.with_name(_PEER), peers) if peers else []
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            figures[scale] = pool.apply(time_in_use, (store, questions, new_runs(corpus)))
        figures[scale]["sitelore query in a new process, median ms"] = median_ms(whole[scale])
        if peers:
            searches += time_peer(store.with_name(_PEER), peers)
            figures[scale]["peer search, median ms"] = median_ms(searches)
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, nargs="?", default=Path("benchmarks/trackers"))
    parser.add_argument("--scales", type=int, nargs="+", default=[1, 10])
    arguments = parser.parse_args()
    compileall.compile_dir(Path(sitelore.__file__).parent, quiet=1)  # as an install would
    load_embedder(DEFAULT_EMBEDDER)  # so that no download is timed
    corpus = Corpus(arguments.corpus)
    built = {scale: build(corpus, scale) for scale in arguments.scales}
    for scale, figures in use(corpus, arguments.scales).items():
        print(json.dumps({"scale": scale} | built[scale] | figures, indent=2))


if __name__ == "__main__":
    main()
