"""A cluster's address, and requests to it: passing trouble is waited out, the rest is an error.

No error quotes the URL: where it is malformed, any part of it may be the password.
"""

import base64
import os
import random
import re
import ssl
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self, TypeAlias, TypeVar
from urllib.parse import unquote

import msgspec

from sitelore.errors import InvalidInput, StoreError

_URL = re.compile(
    r"opensearch(?:\+(?P<protocol>https?))?://(?:(?P<login>[^/?]*)@)?(?P<nodes>[^/?@]+)"
    r"/(?P<name>[^/?]+)/?(?:\?(?P<options>.*))?",
    re.IGNORECASE,
)
_NODE = re.compile(r"(?P<host>[\w.-]+|\[[0-9a-fA-F:.]+\])(?::(?P<port>\d{1,5}))?", re.ASCII)
_NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,99}")
_BUCKET = re.compile(r"s3://[a-z0-9][a-z0-9.-]+(/[^?@]*)?")
_OPTIONS = ("screenshots", "shards", "replicas", "knn", "expunge", "timeout", "ca", "cert", "key")
_DEFAULT_PORT = 9200

try:
    import opensearchpy
except ImportError as error:
    raise StoreError(
        "a store in OpenSearch needs the extra `opensearch`; install sitelore with it, as in "
        "`pip install '.[opensearch]'`"
    ) from error

T = TypeVar("T")
Json: TypeAlias = dict[str, Any]

_LONGEST_PAUSE = 3.0
_CONNECTIONS = 32  # kept open to each node
_REASON_CHARS = 300


@dataclass(frozen=True)
class Address:
    nodes: tuple[tuple[str, int], ...]
    name: str
    uses_tls: bool
    login: tuple[str, str] | None = field(repr=False)
    ca: str | None
    cert: str | None
    key: str | None
    screenshots: str | None  # an absolute folder, or an s3:// URL
    shards: int
    replicas: int | None
    uses_knn: bool
    expunges: bool
    timeout: int

    @classmethod
    def parse(cls, url: str) -> Self:
        found = _URL.fullmatch(url)
        if not found:
            raise InvalidInput(
                "a cluster's store is named opensearch://HOST:PORT/NAME, or opensearch+https://... "
                "for TLS; in a password, write / as %2F and ? as %3F"
            )
        if not _NAME.fullmatch(found["name"]):
            raise InvalidInput(
                "a store's name in a cluster is up to 100 lower-case letters, digits, - and _, "
                "and starts with a letter or digit; choose another"
            )
        options = _options(found["options"] or "")
        uses_tls = (found["protocol"] or "").lower() == "https"
        if not uses_tls and options.keys() & {"ca", "cert", "key"}:
            raise InvalidInput(
                "ca, cert and key are for TLS; start the URL with opensearch+https://"
            )
        if "key" in options and "cert" not in options:
            raise InvalidInput("the URL has a key but no certificate; add cert=FILE")
        return cls(
            nodes=tuple(map(_node, found["nodes"].split(","))),
            name=found["name"],
            uses_tls=uses_tls,
            login=_login(found["login"]),
            ca=options.get("ca"),
            cert=options.get("cert"),
            key=options.get("key"),
            screenshots=_shelf(options["screenshots"]) if "screenshots" in options else None,
            shards=_number(options, "shards", least=1) or 3,
            replicas=_number(options, "replicas", least=0),
            uses_knn=_switch(options, "knn"),
            expunges=_switch(options, "expunge"),
            timeout=_number(options, "timeout", least=1) or 90,
        )

    def __str__(self) -> str:
        nodes = ",".join(f"{host}:{port}" for host, port in self.nodes)
        return f"opensearch{'+https' * self.uses_tls}://{nodes}/{self.name}"


def _node(text: str) -> tuple[str, int]:
    found = _NODE.fullmatch(text)
    if not found or not 0 < (port := int(found["port"] or _DEFAULT_PORT)) < 2**16:
        raise InvalidInput(
            "a node of the cluster is misspelt; write HOST:PORT, with commas between"
        )
    return found["host"], port


def _login(text: str | None) -> tuple[str, str] | None:
    user, colon, password = (text or "").partition(":")
    user = unquote(user) or os.environ.get("SITELORE_OPENSEARCH_USER", "")
    password = unquote(password) if colon else os.environ.get("SITELORE_OPENSEARCH_PASSWORD", "")
    if password and not user:
        raise InvalidInput("the cluster's password has no user; set SITELORE_OPENSEARCH_USER")
    return (user, password) if user else None


def _options(text: str) -> dict[str, str]:
    pairs = (pair.partition("=") for pair in text.split("&") if pair)
    options = {name: unquote(value) for name, _, value in pairs}
    if not all(name in _OPTIONS and value for name, value in options.items()):
        raise InvalidInput(
            f"an option in the store's URL is unknown or empty; there are {', '.join(_OPTIONS)}"
        )
    return options


def _number(options: dict[str, str], name: str, least: int) -> int | None:
    if name not in options:
        return None
    if not re.fullmatch(r"[0-9]{1,6}", options[name]) or int(options[name]) < least:
        raise InvalidInput(f"{name} in the store's URL must be a whole number of {least} or more")
    return int(options[name])


def _switch(options: dict[str, str], name: str) -> bool:
    if options.get(name, "on") not in ("on", "off"):
        raise InvalidInput(f"{name} in the store's URL must be on or off")
    return options.get(name) != "off"


def _shelf(text: str) -> str:
    if _BUCKET.fullmatch(text):
        return text.rstrip("/")
    if "://" in text or "\0" in text:
        raise InvalidInput("screenshots in the store's URL must be a folder or s3://BUCKET/PREFIX")
    return str(Path(os.path.expanduser(text)).absolute())  # noqa: PTH111 (Path's raises on ~nobody)


class Trouble(Exception):
    """A failure that may pass: an overloaded node, a missing shard, a broken connection."""


class ShardsLost(Trouble):
    """Some shards did not answer, and not because they were busy."""


class Refusal(StoreError):
    """The cluster will not do this, however often it is asked."""

    def __init__(self, message: str, kind: str) -> None:
        super().__init__(message)
        self.kind = kind


class Connection:
    def __init__(self, address: Address) -> None:
        self.address = address
        self._has_connected = False
        login = address.login and base64.b64encode(":".join(address.login).encode()).decode()
        self._client = opensearchpy.OpenSearch(
            [{"host": host.strip("[]"), "port": port} for host, port in address.nodes],
            use_ssl=address.uses_tls,
            ssl_context=_tls(address) if address.uses_tls else None,
            headers={"authorization": f"Basic {login}"} if login else {},
            timeout=address.timeout,
            pool_maxsize=_CONNECTIONS,
            max_retries=len(address.nodes) - 1,  # one try of each node; the pauses are ours
        )

    def request(self, method: str, path: str, body: Json | None = None, **params: Any) -> Json:
        return self.patiently(lambda: self.send(method, path, body, **params))

    def patiently(self, attempt: Callable[[], T]) -> T:
        """Repeats the attempt while it meets `Trouble`, until the address's timeout."""
        deadline, pause = time.monotonic() + self.address.timeout, 0.05
        while True:
            try:
                return attempt()
            except Trouble as trouble:
                if time.monotonic() + pause > deadline:
                    raise StoreError(
                        f"{self.address} still fails after {self.address.timeout} s ({trouble}); "
                        "look at the cluster's health, and then repeat the command, which is safe"
                    ) from None
            time.sleep(pause * random.uniform(0.5, 1))
            pause = min(2 * pause, _LONGEST_PAUSE)

    def send(self, method: str, path: str, body: Json | bytes | None = None, **params: Any) -> Json:
        """One try. A reply that some shard did not join in is `Trouble`."""
        content = msgspec.json.encode(body) if isinstance(body, dict) else body
        query = {name: str(v).lower() if isinstance(v, bool) else v for name, v in params.items()}
        try:
            reply = self._client.transport.perform_request(method, path, query, content)
        except opensearchpy.SSLError as error:
            raise StoreError(
                f"cannot set up TLS with {self.address} ({error.error}); check that the cluster "
                "uses TLS, and name its authority with ?ca=FILE"
            ) from None
        except opensearchpy.ConnectionError as error:
            if self._has_connected:
                raise Trouble(f"no node answers: {type(error.info).__name__}") from None
            raise StoreError(
                f"cannot reach {self.address} ({type(error.info).__name__}); check the host and "
                "port, and that the URL starts with opensearch+https:// if the cluster uses TLS"
            ) from None
        except opensearchpy.TransportError as error:
            self._has_connected = True
            details = error.info.get("error") if isinstance(error.info, dict) else None
            raise self.failure(int(error.status_code), details) from None
        except (opensearchpy.SerializationError, UnicodeError):
            reply = None
        if not isinstance(reply, dict):
            raise StoreError(f"{self.address} does not answer as OpenSearch does; check the port")
        self._has_connected = True
        if (shards := reply.get("_shards", {})).get("failed"):
            first = (shards.get("failures") or [{}])[0]
            raise ShardsLost(f"{shards['failed']} shards failed: {_cause(first.get('reason'))[1]}")
        return reply

    def failure(self, status: int, error: Any) -> Exception:
        kind, reason = _cause(error)
        if kind == "search_context_missing_exception" or (kind and status >= 500):
            return ShardsLost(f"HTTP {status}: {reason}")
        if status == 429 or status >= 500:
            return Trouble(f"HTTP {status}: {reason}")
        if status == 401:
            message = (
                "wants other credentials; give them in the URL, or in SITELORE_OPENSEARCH_USER "
                "and SITELORE_OPENSEARCH_PASSWORD"
            )
        elif status == 403 and kind != "cluster_block_exception":
            message = f"forbids this; give the user rights to the indexes {self.address.name}.*"
        elif status == 413:
            message = "finds a run too large; split it, or raise http.max_content_length"
        elif kind == "index_not_found_exception":
            message = "has lost an index; restore it, or run `sitelore check`"
        else:
            message = f"refused a request (HTTP {status}: {reason}); see the cluster's log"
        return Refusal(f"{self.address} {message}", kind)

    def close(self) -> None:
        self._client.close()


def _cause(error: Any) -> tuple[str, str]:
    """Only the cluster's own errors are quoted. A proxy's page may echo the request's headers."""
    if not isinstance(error, dict):
        return "", "no reason given"
    cause = (error.get("root_cause") or [error])[0]
    return cause.get("type", ""), " ".join(str(cause.get("reason")).split())[:_REASON_CHARS]


def _tls(address: Address) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=address.ca)
        if address.ca:  # Python 3.13 would refuse one made by a plain `openssl req -x509`
            context.verify_flags &= ~ssl.VERIFY_X509_STRICT
        if address.cert:
            context.load_cert_chain(address.cert, address.key, password="")
    except (OSError, ValueError) as error:
        raise InvalidInput(
            f"cannot load the URL's ca, cert or key ({error}); name unencrypted PEM files"
        ) from None
    return context
