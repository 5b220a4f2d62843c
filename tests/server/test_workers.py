"""`sitelore serve` answers in several processes: none holds up another, and none outlives it."""

import json
import os
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import httpx2
import pytest
from filelock import FileLock

from tests.commands import PATIENCE, SITELORE, sitelore, started, stored_ids, wait_until
from tests.runs import page, run, write_lines

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only forks inherit the patch")

# No request can cost more than one that stops its process altogether.
FREEZING = """
import os, pathlib, signal, sitelore.cli, sitelore.memory.engine
def freeze(*arguments):
    pathlib.Path(f"frozen-{os.getpid()}").touch()
    os.kill(os.getpid(), signal.SIGSTOP)
    return []
sitelore.memory.engine.Engine.advise = freeze
sitelore.memory.engine.Engine.runbook = lambda *arguments: 1 / 0
sitelore.cli.main()
"""


@contextmanager
def served(*flags):
    sitelore("add", write_lines("f.jsonl", [run("a")]))
    command = SITELORE[0], "-c", FREEZING, "serve", "--port", 0, "--json", "--workers", 1, *flags
    with started(*command, start_new_session=True) as server:
        url = json.loads(server.stdout.readline())["url"]
        with httpx2.Client(base_url=url, timeout=PATIENCE) as web:
            yield server, web


def finds(web, word="coupon"):
    return word in web.post("/api/v1/query", json={"question": word}).json()["markdown"].lower()


def call(web, tool, **arguments):
    params = {"name": tool, "arguments": arguments}
    message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
    result = web.post("/mcp", json=message, headers={"Accept": "application/json"}).json()["result"]
    assert not result["isError"], result
    return result["content"][0]["text"]


def freeze(web, pool):
    """Gives the request's future, and the worker that it has stopped."""
    costly = pool.submit(web.post, "/api/v1/advise", json={"goal": "a", "page": "a"})
    wait_until(lambda: list(Path().glob("frozen-*")))
    (mark,) = Path().glob("frozen-*")
    return costly, int(mark.name.removeprefix("frozen-"))


def test_a_costly_request_holds_up_no_other_and_its_death_costs_only_itself():
    with served() as (server, web), ThreadPoolExecutor() as pool:
        costly, worker = freeze(web, pool)
        try:
            assert web.get("/health").json() == {"status": "ok"}
            assert web.post("/api/v1/runs", json=run("b", "Voucher")).is_success
            assert finds(web, "voucher") and "Voucher" in call(web, "query", question="voucher")
            assert "Voucher" in web.get("/runs").text and not costly.done()
        finally:
            os.kill(worker, signal.SIGKILL)
        assert (costly.result().status_code, "again" in costly.result().text) == (503, True)
        assert b"A worker process ended (Killed)" in server.stderr.readline()
        assert finds(web)


def test_writers_that_wait_for_the_lock_hold_up_no_reader(store):
    with served() as (_, web), ThreadPoolExecutor(8) as pool:
        run_id = call(web, "start_run", goal="Pay").split()[-1]
        other = call(web, "start_run", goal="Ship").split()[-1]
        call(web, "record_step", run_id=run_id, page=page("Pay"), url="https://a.example")
        with FileLock(store / "writer.lock"):
            writes = [pool.submit(call, web, "finish_run", run_id=run_id)]
            writes += [pool.submit(web.post, "/api/v1/runs", json=run(n)) for n in range(7)]
            for _ in range(3):
                assert finds(web)
                call(web, "record_step", run_id=other, page=page("Ship"), url="https://a.example")
            assert not any(write.done() for write in writes)
        assert all(write.result() for write in writes)
    assert set(stored_ids()) >= {"a", run_id, *map(str, range(7))}


@pytest.mark.parametrize(
    ("send", "number"),
    [(os.kill, signal.SIGTERM), (os.killpg, signal.SIGINT), (os.kill, signal.SIGKILL)],
)
def test_a_stop_saves_the_open_runs_and_leaves_no_process(send, number):
    with served() as (server, web), ThreadPoolExecutor() as pool:
        run_id = call(web, "start_run", goal="Pay").split()[-1]
        costly, worker = freeze(web, pool)  # so that another worker is the first that is idle
        try:
            call(web, "record_step", run_id=run_id, page=page("Pay"), url="https://a.example")
        finally:
            os.kill(worker, signal.SIGCONT)
        assert costly.result().is_success
        send(server.pid, number)
        assert server.stderr.read() == b""  # it ends when the last process that has it does
    assert stored_ids() == ["a", run_id]


def test_large_bodies_refusals_and_failures_pass_through():
    record = run("large", extra="".join(map(str, range(600_000))))
    with served("--max-body", 4) as (server, web):
        assert web.post("/api/v1/runs", json=record).is_success
        assert web.get("/api/v1/runs/large").json()["trajectory"] == record
        endless = web.post("/api/v1/runs", content=iter([b" " * 2**20] * 5))
        assert (endless.status_code, "--max-body" in endless.json()["error"]) == (413, True)
        assert web.head("/health").is_success and web.post("/health").status_code == 405
        assert "log has the cause" in web.post("/api/v1/runbook", json={}).json()["error"]
        assert finds(web)
        server.terminate()
        assert b"ZeroDivisionError" in server.stderr.read()
