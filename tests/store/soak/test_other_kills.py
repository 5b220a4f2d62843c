"""Kills of a server that is taking runs, and of the first opening of a released store."""

import json
import random
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count
from pathlib import Path

import pytest

from sitelore import Memory, StoreError
from tests.commands import PATIENCE, SITELORE, sitelore, started, wait_until
from tests.runs import run, word_for
from tests.store.remains import sql
from tests.store.soak import killing
from tests.store.test_released_formats import RELEASES, unpack

pytestmark = pytest.mark.soak

KILLS = 40
TRUTH = ("run", "run_record", "screenshot", "note", "memo", "declared_site")


def test_a_killed_server_has_every_run_that_it_acknowledged(store):
    chance, numbers, acknowledged = random.Random(1), count(), []

    def made(number):
        return run(number, word_for(number))

    def add_until_killed(url):
        with Memory(url) as remote, suppress(StoreError):
            for number in numbers:
                remote.insert(made(number))
                acknowledged.append(number)

    for _ in range(KILLS):
        with (
            ThreadPoolExecutor(4) as pool,
            started(*SITELORE, "serve", "--port", 0, "--json", stderr=None) as server,
        ):
            url, before = json.loads(server.stdout.readline())["url"], len(acknowledged)
            clients = [pool.submit(add_until_killed, url) for _ in range(4)]
            wait_until(lambda before=before: len(acknowledged) > before)
            time.sleep(chance.uniform(0, 0.2))
        assert [client.result() for client in clients] == [None] * 4
        assert sitelore("check", "--json").json["ok"]
        stored = {record["id"]: record for record in sitelore("export").lines}
        assert stored.keys() >= set(acknowledged)
        assert all(record == made(number) for number, record in stored.items())
        assert word_for(acknowledged[-1]) in sitelore("query", word_for(acknowledged[-1])).out


@pytest.mark.parametrize("release", RELEASES)
def test_a_killed_upgrade_loses_nothing_and_is_taken_up_again(release, store):
    def truth():
        return [sql(store, f"SELECT * FROM {table}") for table in TRUTH]

    def open_for(seconds):
        shutil.rmtree(store, ignore_errors=True)
        shutil.copytree("released/store", store)
        driver.stdin.write(json.dumps([seconds, ["list"]]).encode() + b"\n")
        return json.loads(driver.stdout.readline())

    def state():
        pack = sitelore("query", "coupon", "--embedder", "none").out
        return pack, sql(store, "SELECT key FROM unit ORDER BY key"), truth()

    unpack(release, Path("released"))
    shutil.copytree("released/store", store)
    chance, as_released, kills = random.Random(1), truth(), 0
    with started(SITELORE[0], killing.__file__, bufsize=0, stderr=None) as driver:
        whole = open_for(PATIENCE)
        upgraded = state()
        assert "Coupon" in upgraded[0] and truth() == as_released
        while kills < KILLS:
            kills += open_for(chance.uniform(0, whole)) is None
            assert state() == upgraded
            assert sitelore("check", "--json").json["ok"]
