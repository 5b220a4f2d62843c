"""A role's OpenAI-compatible server: what it is sent beside a request, and why a call failed."""

import os
import ssl
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from email.utils import parsedate_to_datetime
from importlib import import_module
from threading import BoundedSemaphore
from typing import Any

import openai

from sitelore.errors import ModelUnavailable
from sitelore.models.messages import RequestRefused, TimedOut, TryLater
from sitelore.models.settings import Role, is_home, public_url

# The client lets the errors of its HTTP library through, and changed that library in version 3.
_http = import_module("httpx" if openai.__version__.startswith(("1.", "2.")) else "httpx2")

_CONNECT_SECONDS = 15
_REFUSALS = (400, 413, 422)
_PASSING = (408, 409, 429)


class Connection:
    """Threads may share it: at most `concurrency` of them call at once."""

    def __init__(self, name: str, role: Role) -> None:
        self._name = name
        self._slots = BoundedSemaphore(role.concurrency)
        self.who = f"the {name} ({role.model} at {public_url(role.base_url or '')})"
        self.headers = _headers(role)
        try:
            self._client = openai.OpenAI(base_url=role.base_url, api_key=role.api_key or "none")
        except Exception:
            raise ModelUnavailable(f"the {name}'s URL is not valid; correct it") from None

    @contextmanager
    def client(self, role: Role) -> Iterator[openai.OpenAI]:
        """With that role's patience. Whatever it raises becomes one line, with no secret in it."""
        who = self.who
        timeout = openai.Timeout(role.timeout, connect=min(role.timeout, _CONNECT_SECONDS))
        try:
            with self._slots:
                yield self._client.with_options(timeout=timeout, max_retries=role.retries)
        except openai.APIStatusError as error:
            raise self._for_status(error, role) from None
        except (openai.APITimeoutError, _http.TimeoutException, TimeoutError):
            raise TimedOut(
                f"{who} did not answer in {role.timeout:g} s; check the server, "
                f"or raise {self._name}.timeout"
            ) from None
        except (openai.APIConnectionError, _http.HTTPError) as error:
            if fault := _tls_fault(error):
                raise ModelUnavailable(
                    f"{who} failed the TLS handshake ({fault}); check that the URL should be "
                    "https, and name a private CA in SSL_CERT_FILE"
                ) from None
            raise TryLater(
                f"{who} could not be reached, or hung up; check its URL and that it runs"
            ) from None
        except openai.APIError as error:
            said = _servers_words(error, role)
            raise TryLater(f"{who} broke off its reply{said}; try again") from None

    def _for_status(self, error: openai.APIStatusError, role: Role) -> ModelUnavailable:
        status, said = error.status_code, _servers_words(error, role)
        # llama.cpp calls it a fault of its own when a model cannot see.
        meant = 400 if "image input is not supported" in said else status
        message = f"{self.who} answered {status}{said}; {self._remedy(meant)}"
        if meant in _REFUSALS:
            return RequestRefused(message, said)
        if meant in _PASSING or meant >= 500:
            return TryLater(message, _asked_delay(error.response.headers))
        return ModelUnavailable(message)

    def _remedy(self, status: int) -> str:
        is_embedder = self._name == "embedder"
        if status in _REFUSALS:
            more = "" if is_embedder else ", any images, and these settings"
            return f"check that the model takes this much text{more}"
        if status in (401, 403):
            owner = "EMBEDDINGS" if is_embedder else self._name.upper()
            return f"set its key in SITELORE_{owner}_KEY"
        if status == 404:
            return "check the model's name, and the URL, which usually ends in /v1"
        if status == 429:
            return f"try later, or lower {self._name}.concurrency"
        return "check the server"


def _headers(role: Role) -> dict[str, Any]:
    """The client adds the environment's headers to any URL. They belong with OPENAI_API_KEY."""
    lines = os.environ.get("OPENAI_CUSTOM_HEADERS", "").split("\n")
    names = [line.partition(":")[0].strip() for line in lines if ":" in line]
    if not is_home(role.base_url):
        withheld = [*names, "OpenAI-Organization", "OpenAI-Project"]
    elif role.api_key and role.api_key != os.environ.get("OPENAI_API_KEY", "").strip():
        withheld = [name for name in names if name.lower() == "authorization"]
    else:
        return {}
    key = {"Authorization": f"Bearer {role.api_key or 'none'}"}
    return {name: openai.Omit() for name in withheld if name not in key} | key


def _servers_words(error: openai.APIError, role: Role) -> str:
    """Servers echo keys, whole or in part, and errors are written to files."""
    body, status = error.body, getattr(error, "status_code", None)
    said = body.get("message") if isinstance(body, dict) else None
    if isinstance(body, str) and status in _REFUSALS and not body.startswith("<"):
        said = body
    if not said or not isinstance(said, str) or status in (401, 403):
        return ""
    if role.api_key:
        said = said.replace(role.api_key, "[key]")
    return f" ({' '.join(said.split()):.300})"


def _asked_delay(headers: Mapping[str, str]) -> float:
    with suppress(KeyError, ValueError):
        return float(headers["retry-after-ms"]) / 1000
    with suppress(KeyError, ValueError):
        return float(headers["retry-after"])
    with suppress(KeyError, ValueError):
        return parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time()
    return 0


def _tls_fault(error: BaseException | None) -> str | None:
    while error and not isinstance(error, ssl.SSLError):
        error = error.__cause__ or error.__context__
    if error is None or isinstance(error, ssl.SSLEOFError):  # the latter is a hang-up
        return None
    return getattr(error, "verify_message", None) or getattr(error, "reason", None) or str(error)
