"""Runs an agent under the watcher, for a limited time."""

import signal
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

_WATCHER = Path(__file__).with_name("watcher.py")


@dataclass(frozen=True)
class Launch:
    command: Sequence[str]
    environment: Mapping[str, str]  # the whole of it
    folder: Path


@dataclass(frozen=True)
class Exit:
    code: int
    seconds: float
    timed_out: bool
    interrupted: bool


def run(launch: Launch, timeout: float, stdout: Path, stderr: Path) -> Exit:
    """When this returns, the agent's process group has gone."""
    started = time.perf_counter()
    timed_out = interrupted = False
    with (
        stdout.open("wb") as out,
        stderr.open("wb") as err,
        subprocess.Popen(
            [sys.executable, "-I", "-S", _WATCHER, *launch.command],
            cwd=launch.folder,
            env=launch.environment,
            stdin=subprocess.PIPE,
            stdout=out,
            stderr=err,
        ) as watcher,
    ):
        try:
            watcher.wait(timeout)
        except subprocess.TimeoutExpired:
            timed_out = True
        except KeyboardInterrupt:
            interrupted = True
        watcher.communicate()  # closes its input, which tells it to end the group
    interrupted = interrupted or watcher.returncode == -signal.SIGINT
    return Exit(watcher.returncode, time.perf_counter() - started, timed_out, interrupted)
