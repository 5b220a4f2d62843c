"""Addresses, credentials and TLS. Only the last test needs a node."""

import base64
import logging
import ssl
import traceback
from collections.abc import Iterator
from pathlib import Path

import pytest
import trustme
from hypothesis import given
from hypothesis import strategies as st

from sitelore import Memory
from sitelore.errors import InvalidInput, SiteloreError
from sitelore.store.opensearch.connection import Address
from tests.commands import process, python, sitelore
from tests.contract.nodes import Node, free_ports
from tests.contract.proxy import Fault, Proxy, refusing, running_proxy
from tests.runs import run

PASSWORD = "hunter2"


@pytest.fixture
def stranger() -> Iterator[Proxy]:
    """A server with no node behind it."""
    with running_proxy("") as proxy:
        yield proxy


def refusal(url: str) -> str:
    with pytest.raises(SiteloreError) as caught:
        Memory(url)
    error = caught.value.with_traceback(None)
    assert PASSWORD not in "".join(traceback.format_exception(error))
    return str(error)


def test_an_address_holds_nodes_credentials_and_options() -> None:
    address = Address.parse(
        "opensearch+https://ana:p@ss%2F:w@one.example,[::1]:9201/team-a_1"
        "?shards=6&replicas=0&screenshots=s3://shots/a/&ca=/a@b.pem"
    )
    assert address.nodes == (("one.example", 9200), ("[::1]", 9201))
    assert address.login == ("ana", "p@ss/:w")
    assert (address.shards, address.replicas, address.screenshots) == (6, 0, "s3://shots/a")
    assert str(address) == "opensearch+https://one.example:9200,[::1]:9201/team-a_1"
    assert "p@ss" not in repr(address)


@pytest.mark.parametrize(
    ("rest", "complaint"),
    [
        ("@127.0.0.1", "HOST:PORT/NAME"),
        ("/x@127.0.0.1/store", "%2F"),
        ("?@127.0.0.1/store", "%3F"),
        ("/store", "misspelt"),
        ("@127.0.0.1:99999/store", "misspelt"),
        ("@127.0.0.1/Store", "lower-case"),
        ("@127.0.0.1/a,*", "lower-case"),
        (f"@127.0.0.1/store?password={PASSWORD}", "unknown"),
        ("@127.0.0.1/store?shards=0", "1 or more"),
        ("@127.0.0.1/store?knn=no", "on or off"),
        ("@127.0.0.1/store?ca=ca.pem", "https"),
        (f"@127.0.0.1/store?screenshots=s3://key:{PASSWORD}@shots", "s3://BUCKET"),
    ],
)
def test_a_bad_address_is_explained_and_not_quoted(rest: str, complaint: str) -> None:
    with pytest.raises(InvalidInput, match=complaint) as caught:
        Address.parse(f"opensearch://ana:{PASSWORD}{rest}")
    assert PASSWORD not in str(caught.value)


@given(st.lists(st.sampled_from([*"a1:@/?&=,%[]~\0é\n", "screenshots=", "shards=", "h/n?"])))
def test_any_address_is_read_or_refused(pieces: list[str]) -> None:
    try:
        address = Address.parse("opensearch://" + "".join(pieces))
    except InvalidInput:
        return
    assert Address.parse(str(address)).nodes == address.nodes


@pytest.mark.parametrize(
    ("fault", "complaint"),
    [
        (refusing(401), "SITELORE_OPENSEARCH_PASSWORD"),
        (refusing(403, "security_exception"), r"rights to the indexes store.*"),
        (refusing(429), "still fails after 1 s"),
        (lambda request, forward: (400, f"<p>Bad login {PASSWORD}</p>".encode()), "HTTP 400"),
        (lambda request, forward: (200, b"<p>Welcome</p>"), "does not answer as OpenSearch"),
        (lambda request, forward: (200, [1]), "does not answer as OpenSearch"),
    ],
)
def test_a_refusal_names_its_remedy_and_no_password(
    stranger: Proxy, fault: Fault, complaint: str, caplog: pytest.LogCaptureFixture
) -> None:
    stranger.spoil("/", fault)
    with caplog.at_level(logging.INFO):
        assert complaint in refusal(
            f"opensearch://ana:{PASSWORD}@{stranger.address}/store?timeout=1"
        )
    assert PASSWORD not in caplog.text


def test_a_closed_port_and_a_plain_one_are_told_apart(stranger: Proxy) -> None:
    (closed,) = free_ports(1)
    assert "cannot reach" in refusal(f"opensearch://ana:{PASSWORD}@127.0.0.1:{closed}/store")
    assert "TLS" in refusal(f"opensearch+https://ana:{PASSWORD}@{stranger.address}/store?timeout=1")
    assert "PEM" in refusal(f"opensearch+https://{stranger.address}/store?ca=absent.pem")


def test_credentials_may_come_from_the_environment(
    stranger: Proxy, monkeypatch: pytest.MonkeyPatch
) -> None:
    stranger.spoil("/", refusing(401))
    monkeypatch.setenv("SITELORE_OPENSEARCH_USER", "ana")
    monkeypatch.setenv("SITELORE_OPENSEARCH_PASSWORD", f"{PASSWORD}é")
    for login in ("", "bo@", "bo:other@"):
        refusal(f"opensearch://{login}{stranger.address}/store")
    sent = [base64.b64decode(each.authorization.split()[1]).decode() for each in stranger.requests]
    assert sent == [f"ana:{PASSWORD}é", f"bo:{PASSWORD}é", "bo:other"]


def test_a_missing_extra_is_named() -> None:
    code = "import sys; sys.modules['opensearchpy'] = None; from sitelore.cli import main; main()"
    outcome = python(code, "list", "--store", "opensearch://127.0.0.1/store", status=1)
    assert "the extra `opensearch`" in outcome.err


@pytest.mark.heavy
@pytest.mark.xdist_group("opensearch")
def test_a_store_works_over_mutual_tls(node: Node, name: str) -> None:
    authority = trustme.CA()
    authority.cert_pem.write_to_path("ca.pem")
    authority.issue_cert("ana").private_key_and_cert_chain_pem.write_to_path("ana.pem")
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=Path("ca.pem"))
    tls.verify_mode = ssl.CERT_REQUIRED
    authority.issue_cert("127.0.0.1").configure_cert(tls)

    with running_proxy(node.address, tls) as proxy:
        url = f"opensearch+https://ana:{PASSWORD}@{proxy.address}/{name}?shards=1"
        assert "?ca=FILE" in refusal(f"{url}&cert=ana.pem")
        assert "TLS" in refusal(f"{url}&ca=ca.pem")
        assert proxy.requests == []
        with Memory(url := f"{url}&ca=ca.pem&cert=ana.pem", embedder="none") as memory:
            memory.insert(run("a"))
        assert "Coupon" in sitelore("query", "order form", "--store", url).out
    login = "Basic " + base64.b64encode(f"ana:{PASSWORD}".encode()).decode()
    assert {request.authorization for request in proxy.requests} == {login}


def test_a_ca_made_by_plain_openssl_is_trusted_on_every_python() -> None:
    """It has no keyUsage, which Python 3.13 began to ask for."""
    new = ("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes")
    process(*new, "-subj", "/CN=ca", "-keyout", "ca.key", "-out", "ca.pem")
    signed = ("-CA", "ca.pem", "-CAkey", "ca.key", "-addext", "subjectAltName=IP:127.0.0.1")
    process(*new, "-subj", "/CN=node", "-keyout", "node.key", "-out", "node.pem", *signed)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain("node.pem", "node.key")
    with running_proxy("", tls) as proxy:
        proxy.spoil("/", refusing(401))
        assert "TLS" not in refusal(f"opensearch+https://{proxy.address}/store?ca=ca.pem")
    assert proxy.requests
