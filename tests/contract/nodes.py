"""Starts real OpenSearch nodes on loopback, from what .ci/parts/opensearch.sh installs."""

import json
import os
import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

INSTALLED = Path(__file__).resolve().parents[2] / ".tools" / "opensearch"

_HOME = INSTALLED / "libexec" / "opensearch"
_START_SECONDS = 600


def free_ports(count: int) -> list[int]:
    with ExitStack() as stack:
        held = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [each.getsockname()[1] for each in held]


class Node:
    def __init__(self, folder: Path, port: int, settings: dict[str, Any], java: str) -> None:
        self.folder = folder
        self.name = settings["node.name"]
        self.address = f"127.0.0.1:{port}"
        self._java = java
        self._settings = settings | {
            "network.host": "127.0.0.1",
            "http.port": port,
            "path.data": folder / "data",
            "path.logs": folder / "logs",
            # A developer's disk may be over 90% full.
            "cluster.routing.allocation.disk.threshold_enabled": "false",
        }
        shutil.copytree(_HOME / "config", folder / "config")
        options = folder / "config" / "jvm.options"
        kept = (line for line in options.read_text().splitlines() if "gc.log" not in line)
        options.write_text("\n".join(kept))

    def start(self) -> None:
        as_user: dict[str, Any] = {}
        if os.geteuid() == 0:  # OpenSearch refuses to run as root
            as_user = {"user": "nobody", "group": "nogroup", "extra_groups": []}
            for path in (self.folder, *self.folder.rglob("*")):
                shutil.chown(path, "nobody", "nogroup")
        environment = {
            "PATH": os.environ["PATH"],
            "OPENSEARCH_JAVA_HOME": str(INSTALLED / "lib" / "jvm"),
            "OPENSEARCH_JAVA_OPTS": self._java,
            "OPENSEARCH_PATH_CONF": str(self.folder / "config"),
            "OPENSEARCH_TMPDIR": str(self.folder),
        }
        command = [_HOME / "bin" / "opensearch", *(f"-E{k}={v}" for k, v in self._settings.items())]
        with (self.folder / "output").open("wb") as log:
            self._process = subprocess.Popen(
                command, env=environment, cwd=self.folder, stdout=log, stderr=log, **as_user
            )

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()

    def ask(self, method: str, path: str, body: Any = None) -> Any:
        connection = HTTPConnection(self.address, timeout=_START_SECONDS)
        try:
            content = None if body is None else json.dumps(body)
            connection.request(method, path, content, {"Content-Type": "application/json"})
            return json.load(connection.getresponse())
        finally:
            connection.close()

    def wait_until(self, is_ready: Callable[[dict[str, Any]], bool]) -> None:
        """`is_ready` is given the cluster's health."""
        deadline = time.monotonic() + _START_SECONDS
        while self._process.poll() is None and time.monotonic() < deadline:
            with suppress(OSError, KeyError):
                if is_ready(self.ask("GET", "/_cluster/health")):
                    return
            time.sleep(0.25)
        raise RuntimeError((self.folder / "output").read_text()[-3000:])


@contextmanager
def running_nodes(count: int, java: str) -> Iterator[list[Node]]:
    """One cluster, in which each node holds data and may be elected manager."""
    if not _HOME.is_dir():
        raise RuntimeError("OpenSearch is not installed; run .ci/parts/opensearch.sh")
    ports = free_ports(2 * count)
    names = [f"node{number}" for number in range(count)]
    shared = {
        "discovery.seed_hosts": ",".join(f"127.0.0.1:{port}" for port in ports[count:]),
        "cluster.initial_cluster_manager_nodes": ",".join(names),
    }
    with ExitStack() as stack:
        nodes = []
        for name, port, transport in zip(names, ports, ports[count:], strict=False):
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="opensearch-")))
            node = Node(
                folder, port, shared | {"node.name": name, "transport.port": transport}, java
            )
            node.start()
            stack.callback(node.kill)
            nodes.append(node)
        for node in nodes:
            node.wait_until(lambda health: health["number_of_nodes"] == count)
        yield nodes
