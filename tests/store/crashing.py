"""Runs a command again and again, and kills it with SIGKILL at another line of the store each time.

The arguments are the command's. Each line of input is a number N. The command then runs in a
forked process until it first reaches its Nth distinct line of the store's code. The reply is how
many such lines it reached if it ended, and "killed" if not.
"""

import os
import signal
import sys
from types import FrameType

import filelock  # noqa: F401  imported once here, and not in every fork

import sitelore.memory.ingest
import sitelore.memory.upkeep
from sitelore.cli import main

WRITERS = ("backend.py", "database.py", "rows.py", "schema.py", "screenshots.py", "word_index.py")


def run_until(fatal: int, reply: int) -> None:
    reached: set[tuple] = set()

    def on_line(frame: FrameType, event: str, argument: object) -> object:
        # With its caller, so that each use of a helper such as `writing` is a place of its own.
        reached.add((frame.f_code, frame.f_lineno, frame.f_back.f_code))
        if len(reached) == fatal:
            os.kill(os.getpid(), signal.SIGKILL)
        return on_line

    def on_call(frame: FrameType, event: str, argument: object) -> object:
        path = frame.f_code.co_filename
        return on_line if path.endswith(WRITERS) and path.startswith(sitelore.__path__[0]) else None

    sys.stdout = sys.stderr
    sys.settrace(on_call)
    try:
        main()
    except SystemExit as end:
        os.write(reply, f"{'failed' if end.code else len(reached)}\n".encode())
        os._exit(0)
    finally:
        os._exit(1)


if __name__ == "__main__":
    for line in sys.stdin:
        if not (child := os.fork()):
            run_until(int(line), sys.stdout.fileno())
        if status := os.waitpid(child, 0)[1]:
            print("killed" if os.WIFSIGNALED(status) else "failed", flush=True)
