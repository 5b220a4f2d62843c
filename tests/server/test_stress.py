"""A server that is given too much, or whose store is taken away, says so and loses nothing."""

import json
import math
import shutil
import signal
import socket
from urllib.parse import urlsplit

import httpx2
import pytest

from sitelore import limits
from sitelore.server.app import listen
from sitelore.server.guard import Rules
from tests.commands import SITELORE, sitelore, started, stored_ids
from tests.runs import run, write_lines
from tests.serving import serving

JSON = {"Content-Type": "application/json"}


@pytest.fixture
def web(store):
    with serving(store) as url, httpx2.Client(base_url=url, headers=JSON) as client:
        yield client


@pytest.mark.parametrize("is_restored", [True, False])
def test_a_server_whose_folder_was_replaced_takes_no_run(store, is_restored):
    sitelore("add", write_lines("f.jsonl", [run("a")]))
    shutil.copytree(store, "backup")
    with serving(store) as url:
        assert httpx2.post(f"{url}/api/v1/query", json={"question": "coupon"}).is_success
        shutil.rmtree(store)
        if is_restored:
            shutil.copytree("backup", store)
        for route, body in (("runs", run("b")), ("check", None), ("query", {"question": "a"})):
            reply = httpx2.post(f"{url}/api/v1/{route}", json=body)
            assert (reply.status_code, "restart" in reply.json()["error"]) == (503, True)
    assert stored_ids() == ["a"] if is_restored else not store.exists()


def test_a_body_of_too_many_values_is_refused_unparsed(web, monkeypatch):
    monkeypatch.setattr(limits, "MAX_JSON_VALUES", 1000)
    broken = b'{"id":"x","states":[' + b"{}," * 600  # parsing would find that it is cut short
    reply = web.post("/api/v1/runs", content=broken)
    assert (reply.status_code, reply.json()) == (413, {"error": limits.TOO_MANY_VALUES})
    assert web.post("/api/v1/runs", json=run("a", extra='\\"[{,' * 2000)).is_success


def test_a_body_that_nests_too_deep_is_refused_by_name(web):
    reply = web.post("/api/v1/runs", content=b"[" * 100_000 + b"]" * 100_000)
    assert (reply.status_code, "over 100 levels" in reply.json()["error"]) == (400, True)


def test_a_number_that_json_lacks_is_served_as_json(web):
    record = json.dumps(run("a", x=math.nan, y=[-math.inf, 1.5], z='"NaN\\'))
    assert web.post("/api/v1/runs", content=record).is_success
    served = json.loads(web.get("/api/v1/runs/a").text, parse_constant=pytest.fail)["trajectory"]
    assert (served["x"], served["y"], served["z"]) == (None, [-math.inf, 1.5], '"NaN\\')


def test_an_upload_cut_off_by_a_stop_is_told_so_without_a_traceback():
    code = "import sitelore.server.app as a, sitelore.cli as c; a._SHUTDOWN_SECONDS = 0.1; c.main()"
    with started(SITELORE[0], "-c", code, "serve", "--port", 0, "--json") as server:
        url = json.loads(server.stdout.readline())["url"]
        with socket.create_connection(("127.0.0.1", urlsplit(url).port)) as upload:
            upload.sendall(
                b"POST /api/v1/runs HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n"
                b"Expect: 100-continue\r\n\r\n"
            )
            assert b"100 Continue" in upload.recv(1000)  # so the request is under way
            server.send_signal(signal.SIGTERM)
            reply = upload.makefile("rb").read()
        assert b" 503 " in reply and b'{"error":"the server is stopping' in reply
        assert b"Traceback" not in server.stderr.read()


def test_a_body_does_not_wait_for_its_headers_to_be_acknowledged():
    with (
        listen("127.0.0.1", 0, Rules()) as listener,
        socket.create_connection(listener.getsockname()),
        listener.accept()[0] as accepted,
    ):
        assert accepted.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)
