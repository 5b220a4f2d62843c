"""What the applications share: a process on a loopback port, seen under a made-up host name."""

import secrets
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from tempfile import TemporaryFile
from typing import Any

import httpx2
from playwright.sync_api import Page

_STARTUP_TIMEOUT_S = 90


def _free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


@dataclass(frozen=True)
class Site:
    name: str
    login_path: str
    login_field: str
    port: int = field(default_factory=_free_port)
    password: str = field(default_factory=lambda: f"pw-{secrets.token_hex(12)}", repr=False)

    @property
    def host(self) -> str:
        return f"{self.name}.example"

    @property
    def origin(self) -> str:
        return f"http://{self.host}"

    def client(self, **options: Any) -> httpx2.Client:
        """An HTTP client for seeding, which raises on any error status."""
        return httpx2.Client(
            base_url=f"http://127.0.0.1:{self.port}",
            event_hooks={"response": [_raise_on_error]},
            timeout=60,
            trust_env=False,
            **options,
        )

    def sign_in(self, page: Page, user: str) -> None:
        page.goto(self.origin + self.login_path)
        page.fill(self.login_field, user)
        page.fill("#password", self.password)
        page.press("#password", "Enter")
        page.wait_for_url(lambda url: self.login_path not in url)

    @contextmanager
    def served_by(self, command: list[str], **options: Any) -> Iterator[None]:
        """Run `command` for the length of the block, which starts once the port answers."""
        with (
            TemporaryFile("w+") as log,
            subprocess.Popen(command, stdout=log, stderr=log, **options) as process,
        ):
            try:
                if not self._answers(process):
                    log.seek(0)
                    raise RuntimeError(f"{self.name} did not start:\n{log.read()}")
                yield
            finally:
                process.kill()  # Its data is thrown away, so a clean shutdown buys nothing.

    def _answers(self, process: subprocess.Popen[bytes]) -> bool:
        deadline = time.monotonic() + _STARTUP_TIMEOUT_S
        while process.poll() is None and time.monotonic() < deadline:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", self.port)) == 0:
                    return True
            time.sleep(0.2)
        return False


def _raise_on_error(response: httpx2.Response) -> None:
    if response.is_error:
        response.read()
        raise RuntimeError(f"{response.request.url}: {response.status_code} {response.text[:300]}")
