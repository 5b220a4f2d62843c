"""One store lives through 200 kills at random moments of `add`, `forget` and `reindex`."""

import json
import random
from collections import Counter
from itertools import count

import pytest

from tests.commands import PATIENCE, SITELORE, sitelore, started
from tests.runs import write_lines
from tests.store.remains import everything_in
from tests.store.soak import killing
from tests.store.soak.ledger import audit, made_up, word_of

KILLS = 200


@pytest.mark.soak
def test_no_kill_loses_or_halves_a_run(store, endpoint):
    chance, ids = random.Random(1), map(str, count())
    runs = {id: made_up(id, chance) for id in (next(ids) for _ in range(12))}
    sitelore("add", write_lines("f.jsonl", runs.values()), "--embedder", "openai:test")
    durations, kills = {}, Counter()
    with started(SITELORE[0], killing.__file__, bufsize=0, stderr=None) as driver:
        while kills.total() < KILLS:
            verb = chance.choice(["reindex", "add" if len(runs) < 14 else "forget"])
            chosen = chance.sample(sorted(runs), 3)
            arguments, wanted = [], dict(runs)
            if verb == "add":
                new = {id: made_up(id, chance) for id in (chosen[0], next(ids), next(ids))}
                arguments = ["--replace", str(write_lines("f.jsonl", new.values()))]
                wanted |= new
            elif verb == "forget":
                arguments, wanted = chosen, {id: runs[id] for id in runs.keys() - chosen}
            # A fifth or so are left to end, which keeps the estimate of their time fresh.
            seconds = chance.uniform(0, 1.2 * durations[verb]) if verb in durations else PATIENCE
            driver.stdin.write(json.dumps([seconds, [verb, *arguments]]).encode() + b"\n")
            took = json.loads(driver.stdout.readline())
            found = audit(store)
            if took is not None:
                durations[verb] = took
                assert found == wanted
            elif verb == "add":
                assert all(found.get(id) in (runs.get(id), wanted[id]) for id in wanted)
            else:
                assert found in (runs, wanted)
            kills[verb, "changed" if found != runs else "unchanged"] += took is None
            remains = everything_in(store) if runs.keys() - found.keys() else b""
            assert not [id for id in runs.keys() - found if word_of(runs[id]).encode() in remains]
            runs = found
    print(dict(kills))
    assert len(+kills) == 5  # each command was caught, before and after it changed the runs
    sitelore("reindex")
    assert sitelore("stats", "--json").json["vectors_waiting"] == 0
