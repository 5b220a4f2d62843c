"""Runs a command in a process group of its own, and leaves nothing of that group behind.

The group is ended when the command exits, when standard input closes, or on a signal. This is a
program because only a program can see all three: Ctrl-C never reaches a thread that is waiting for
an agent, and a killed caller runs no cleanup.
"""

import os
import select
import signal
import subprocess
import sys
import time
from contextlib import suppress

GRACE_SECONDS = 5
CANNOT_START = 127
_POLL_SECONDS = 0.05


def main(command: list[str]) -> int:
    received: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, lambda caught, frame: received.append(caught))
    try:
        child = subprocess.Popen(command, stdin=subprocess.DEVNULL, start_new_session=True)
    except OSError as error:
        print(f"cannot start {command[0]}: {error.strerror}", file=sys.stderr)
        return CANNOT_START
    while child.poll() is None and not received:
        if select.select([sys.stdin], [], [], _POLL_SECONDS)[0]:
            break
    _end_group(child)
    if received:  # so that the caller can tell why
        signal.signal(received[0], signal.SIG_DFL)
        signal.raise_signal(received[0])
    return child.returncode if child.returncode >= 0 else 128 - child.returncode


def _end_group(child: "subprocess.Popen[bytes]") -> None:
    with suppress(ProcessLookupError, PermissionError):  # either means that none is left
        os.killpg(child.pid, signal.SIGTERM)
        deadline = time.monotonic() + GRACE_SECONDS
        while time.monotonic() < deadline:
            child.poll()  # until it is reaped, it counts as one of the group
            os.killpg(child.pid, 0)
            time.sleep(_POLL_SECONDS)
        os.killpg(child.pid, signal.SIGKILL)
    child.wait()


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
