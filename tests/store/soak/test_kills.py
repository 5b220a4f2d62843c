"""Kills at random moments: of commands, a server, the proxy, and the upgrade of a released store.

$KILLS says how many there are in all.
"""

import json
import os
import random
import shutil
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count
from pathlib import Path

import httpx2
import pytest

from tests.commands import PATIENCE, sitelore, wait_until
from tests.proxy import helpdesk
from tests.proxy.servers import replayer
from tests.runs import run, word_for, write_lines
from tests.store.remains import everything_in, sql
from tests.store.soak.killing import forked, run_for
from tests.store.soak.ledger import audit, made_up, word_of
from tests.store.test_released_formats import RELEASES, unpack

pytestmark = [pytest.mark.soak, pytest.mark.usefixtures("as_if_large")]

KILLS = int(os.environ.get("KILLS") or 400)
TRUTH = ("run", "run_record", "screenshot", "note", "memo", "declared_site")


def test_no_killed_command_loses_or_halves_a_run(store, endpoint):
    chance, ids = random.Random(1), map(str, count())
    runs = {id: made_up(id, chance) for id in (next(ids) for _ in range(3))}
    sitelore("add", write_lines("f.jsonl", runs.values()), "--embedder", "openai:test")
    durations, kills = {}, Counter()
    while kills.total() < KILLS * 0.7:
        change = "add" if len(runs) < 4 else "forget"
        verb = chance.choice(["reindex", "backup", change, change, change])
        chosen = chance.sample(sorted(runs), 2)
        arguments, wanted = [], dict(runs)
        if verb == "add":
            new = {id: made_up(id, chance) for id in (chosen[0], next(ids), next(ids))}
            arguments = ["--replace", write_lines("f.jsonl", new.values())]
            wanted |= new
        elif verb == "forget":
            arguments, wanted = chosen, {id: runs[id] for id in runs.keys() - chosen}
        elif verb == "backup":
            shutil.rmtree("backup", ignore_errors=True)
            arguments = ["backup"]
        # A few are left to end, which keeps the estimate of their time fresh.
        seconds = chance.uniform(0, 1.1 * durations[verb]) if verb in durations else PATIENCE
        took = run_for(seconds, verb, *arguments)
        found = audit(store)
        if took is not None:
            durations[verb] = took * 1.2
            assert found == wanted
        elif verb == "add":
            assert all(found.get(id) in (runs.get(id), wanted[id]) for id in wanted)
        else:
            assert found in (runs, wanted)
        if verb == "backup" and Path("backup/sitelore.db").exists():
            assert audit(Path("backup")) == runs
        kills[verb, "changed" if found != runs else "unchanged"] += took is None
        remains = everything_in(store) if runs.keys() - found.keys() else b""
        assert not [id for id in runs.keys() - found if word_of(runs[id]).encode() in remains]
        runs = found
    print(dict(kills))
    assert len(+kills) == 6  # each command was caught, before and after it changed the runs
    sitelore("reindex")
    assert sitelore("stats", "--json").json["vectors_waiting"] == 0


def test_a_killed_server_has_every_run_that_it_acknowledged(store):
    chance, numbers, seen = random.Random(1), count(), Counter()

    def made(number):
        return run(number, word_for(number))

    def add_until_killed(url):
        with suppress(httpx2.TransportError):
            for number in numbers:
                web.post(f"{url}/api/v1/runs", json=made(number)).raise_for_status()
                acknowledged.append(number)

    with httpx2.Client(timeout=PATIENCE) as web:
        for kill in range(KILLS // 10):
            if kill % 4 == 0:  # a small store is quick to check
                shutil.rmtree(store, ignore_errors=True)
                acknowledged, before = [], 0
            with (
                ThreadPoolExecutor(4) as pool,
                forked("serve", "--port=0", "--workers=2", "--json") as (_, output),
            ):
                url = json.loads(output.readline())["url"]
                clients = [pool.submit(add_until_killed, url) for _ in range(4)]
                enough = before + chance.randrange(1, 6)
                wait_until(lambda: len(acknowledged) >= enough)  # noqa: B023
                time.sleep(chance.uniform(0, 0.03))
            assert [client.result() for client in clients] == [None] * 4
            assert sitelore("check", "--json").json["ok"]
            stored = {record["id"]: record for record in sitelore("export").lines}
            assert stored.keys() >= set(acknowledged)
            assert all(record == made(number) for number, record in stored.items())
            assert word_for(acknowledged[-1]) in sitelore("query", word_for(acknowledged[-1])).out
            seen.update(kills=1, acknowledged=len(acknowledged) - before)
            before = len(acknowledged)
    print(dict(seen))


def test_a_killed_proxy_has_every_page_that_it_passed_on_and_no_password(store):
    chance, seen = random.Random(1), Counter()
    pages = [helpdesk.page(f"/{word_for(n)}", word_for(n), 'link "On" [ref=e3]') for n in range(5)]
    browsing = [helpdesk.click("e3", page) for page in pages]
    end = "task", {"outcome": "success"}, None
    calls = [*helpdesk.SIGN_IN, *browsing[:2], end, *browsing[2:], end]
    command = replayer(Path.cwd(), [sent for _, _, sent in calls if sent], "browser_click")

    def send(method, **params):
        message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        line.write(json.dumps(message).encode() + b"\n")

    for _ in range(KILLS // 10):
        shutil.rmtree(store, ignore_errors=True)
        *answered, last = calls[: chance.randrange(2, len(calls) + 1)]
        with forked("proxy", "--", *command) as (_, line):
            send("initialize", protocolVersion="2025-06-18", capabilities={})
            for name, arguments, _ in (*answered, last):
                assert "result" in json.loads(line.readline())
                send("tools/call", name=name, arguments=arguments)
            time.sleep(chance.uniform(0, 0.05))
        assert helpdesk.PASSWORD.encode() not in everything_in(store)
        sitelore("add", write_lines("f.jsonl", [run("next")]))  # it may have had no store yet
        assert sitelore("check", "--json").json["ok"] and not list(store.glob("journals/*.jsonl"))
        stored = sitelore("export").out
        shown = [word_for(n) for n, call in enumerate(browsing) if call in answered]
        assert all(word in stored for word in ("Sign in", *shown))
        assert helpdesk.PASSWORD not in stored
        seen["ending a task" if last is end else "browsing"] += 1
    print(dict(seen))


@pytest.mark.parametrize("release", RELEASES)
def test_a_killed_upgrade_loses_nothing_and_is_taken_up_again(release, store):
    def truth():
        """A later format may add columns."""
        tables = {table: sql(store, f"SELECT * FROM {table}") for table in TRUTH}
        widths = {
            table: len(sql(Path("released/store"), f"PRAGMA table_info({table})"))
            for table in TRUTH
        }
        return [[row[: widths[table]] for row in rows] for table, rows in tables.items()]

    def open_for(seconds):
        shutil.rmtree(store, ignore_errors=True)
        shutil.copytree("released/store", store)
        return run_for(seconds, "list")

    def state():
        pack = sitelore("query", "coupon", "--embedder", "none").out
        return pack, sql(store, "SELECT key FROM unit ORDER BY key"), truth()

    unpack(release, Path("released"))
    shutil.copytree("released/store", store)
    chance, as_released, kills = random.Random(1), truth(), 0
    whole = open_for(PATIENCE)
    upgraded = state()
    assert "Coupon" in upgraded[0] and truth() == as_released
    while kills < KILLS // 10 // len(RELEASES):
        took = open_for(chance.uniform(0, 1.1 * whole))
        whole, kills = (took * 1.2, kills) if took else (whole, kills + 1)
        assert state() == upgraded
        assert sitelore("check", "--json").json["ok"]
    print(f"{kills} kills")
