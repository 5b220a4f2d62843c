"""Runs commands in forked processes, and kills each at a set time, wherever it then is.

Each line of input is JSON: the seconds, and the command's arguments. The reply is how many seconds
the command took if it ended, and null if it was killed. A fork starts at once, so the time is all
spent in the command, and the kill may fall inside SQLite or tantivy.
"""

import json
import os
import select
import signal
import sys
import time

import filelock  # noqa: F401  imported once here, and not in every fork

import sitelore.memory.ingest
import sitelore.memory.upkeep
import sitelore.models.endpoint
from sitelore.cli import COMMANDS, app, main


def run_for(seconds: float, arguments: list[str]) -> float | None:
    started, (ended, held_open) = time.monotonic(), os.pipe()
    if not (child := os.fork()):
        sys.argv[1:], sys.stdout = arguments, sys.stderr
        try:
            main()
        except SystemExit as end:
            os._exit(end.code or 0)
        finally:
            os._exit(1)
    os.close(held_open)
    if not select.select([ended], [], [], seconds)[0]:
        os.kill(child, signal.SIGKILL)
    os.close(ended)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert status in (0, -signal.SIGKILL), arguments
    return None if status else time.monotonic() - started


if __name__ == "__main__":
    sitelore.memory.ingest._BATCH_SECONDS = 0  # more commits to be caught in
    for name in COMMANDS:
        app.get_command(None, name)
    for line in sys.stdin:
        print(json.dumps(run_for(*json.loads(line))), flush=True)
