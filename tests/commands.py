"""Runs the command line: as a process where that is the point, else inside this one."""

import io
import json
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from unittest.mock import patch

import pytest

from sitelore.cli import main

SITELORE = [sys.executable, "-m", "sitelore"]
PATIENCE = 300  # seconds; only ever reached by a hang


@dataclass(frozen=True)
class Outcome:
    status: int
    out: str
    err: str

    @property
    def json(self) -> Any:
        return json.loads(self.out)

    @property
    def lines(self) -> list[Any]:
        return [json.loads(line) for line in self.out.splitlines()]


def sitelore(*arguments: object, status: int | None = 0) -> Outcome:
    """Calls the command's entry point. Starting an interpreter would take far longer.

    With no `status`, any will do.
    """
    out, err, code = io.StringIO(), io.StringIO(), 0
    argv = ["sitelore", *map(str, arguments)]
    with patch.object(sys, "argv", argv), redirect_stdout(out), redirect_stderr(err):
        try:
            main()
        except SystemExit as end:
            code = end.code or 0
    assert status in (None, code), err.getvalue()
    return Outcome(code, out.getvalue(), err.getvalue())


def process(
    *command: object, status: int | None = 0, stdin: bytes = b"", **options: Any
) -> Outcome:
    options = {"input": stdin, "capture_output": True, "timeout": PATIENCE} | options
    done = subprocess.run(list(map(str, command)), **options)
    outcome = Outcome(done.returncode, done.stdout.decode(), done.stderr.decode())
    assert status in (None, outcome.status), outcome.err
    assert "Traceback" not in outcome.err, outcome.err
    return outcome


def python(code: str, *arguments: object, status: int = 0) -> Outcome:
    return process(sys.executable, "-c", code, *arguments, status=status)


@contextmanager
def started(*command: object, **options: Any) -> Iterator[subprocess.Popen[bytes]]:
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(list(map(str, command)), **pipes | options) as child:
        try:
            yield child
        finally:
            child.kill()


def make_read_only(folder: Path) -> list[str]:
    """Returns what to put before a command, so that even root's process cannot write there."""
    for path in (folder, *folder.rglob("*")):
        path.chmod(0o555 if path.is_dir() else 0o444)
    if os.geteuid() != 0:
        return []
    if not shutil.which("setpriv"):
        pytest.skip("root can write anywhere")
    return ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-all"]


def wait_until(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)


def stored_ids(*filters: object) -> list[str]:
    return [run["id"] for run in sitelore("list", "--json", *filters).json]
