"""Four writers and four readers, each a process, share one store for three minutes."""

import multiprocessing
import random
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import chdir
from tempfile import TemporaryDirectory

import pytest

from sitelore import Memory, NotFound
from tests.commands import sitelore
from tests.runs import png, run, word_for, write_lines
from tests.store.large import act_as_if_large
from tests.store.soak.ledger import audit, made_up, word_of

SECONDS = 180


def write(store, number, until):
    """Returns the runs that it was told are stored, and how many changes it made."""
    chance, mine, step = random.Random(number), {}, 0
    with TemporaryDirectory() as own, chdir(own), Memory(store) as memory:
        while time.time() < until:
            step += 1
            luck = chance.random()
            if luck < 0.1 and mine:
                gone = mine.pop(chance.choice(sorted(mine)))
                memory.forget(gone["id"])
                assert word_of(gone) not in str(memory.query(word_of(gone)))
            elif luck < 0.11:
                sitelore("reindex", "--store", store)
            else:
                id = f"{number}-{chance.randrange(60)}"
                mine[id] = made_up(id, chance)
                memory.insert(mine[id], replace=True)
                assert word_of(mine[id]) in str(memory.query(word_of(mine[id])))
    return mine, step


def read(store, number, until):
    chance, step = random.Random(number), 0
    with Memory(store) as memory:
        while time.time() < until:
            step += 1
            assert word_for("steady") in str(memory.query(word_for("steady")))
            assert memory.query("How do I save an order?", png(step % 40), screenshots=2).items
            try:
                other = memory.get(f"{chance.randrange(4)}-{chance.randrange(60)}")
            except NotFound:
                continue
            assert other.goal.split()[-1] in other.states[1].text
    return step


@pytest.mark.soak
def test_a_crowd_sees_no_error_and_loses_nothing(store, endpoint):
    steady = write_lines("f.jsonl", [run("steady", word_for("steady"))])
    sitelore("add", steady, "--embedder", "openai:test")
    until = time.time() + SECONDS
    with ProcessPoolExecutor(8, multiprocessing.get_context("spawn"), act_as_if_large) as pool:
        writers = [pool.submit(write, store, number, until) for number in range(4)]
        readers = [pool.submit(read, store, number, until) for number in range(4)]
    written, changes = zip(*(writer.result() for writer in writers), strict=True)
    rounds = [reader.result() for reader in readers]
    print(f"changes {changes}, rounds of reading {rounds}")
    assert min(*changes, *rounds) > 0
    sitelore("forget", "steady")
    assert audit(store) == {id: record for runs in written for id, record in runs.items()}
