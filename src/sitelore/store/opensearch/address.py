"""Reads opensearch[+https]://[USER:PASSWORD@]HOST[:PORT][,HOST...]/NAME[?OPTIONS].

No error quotes the URL: where it is malformed, any part of it may be the password.
"""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self
from urllib.parse import unquote

from sitelore.errors import InvalidInput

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
