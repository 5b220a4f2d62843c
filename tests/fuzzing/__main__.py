"""Feeds each parser damaged inputs, under a cap on processor time and memory.

Each input must give a result or a clear error. A failure prints the options that repeat it.
"""

import contextlib
import os
import resource
import signal
import tempfile
import traceback
from random import Random

import click

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # each thread reserves memory, which the cap would count

from tests.fuzzing.targets import TARGETS

MAX_SECONDS = 5
MAX_BYTES = 1 << 30


class TooSlow(BaseException):
    """Not an `Exception`, so that no parser can catch it."""


def _stop(*_: object) -> None:
    raise TooSlow(f"over {MAX_SECONDS} s of processor time")


def failure_of(target: str, seed: int) -> str | None:
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        try:
            signal.setitimer(signal.ITIMER_VIRTUAL, MAX_SECONDS)
            TARGETS[target](Random(f"{target} {seed}"))
        except (Exception, TooSlow):
            return traceback.format_exc(limit=-3)[-1500:]
        finally:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    return None


@click.command(help=__doc__)
@click.argument("targets", nargs=-1, type=click.Choice(list(TARGETS)))
@click.option("--inputs", default=2000, show_default=True, help="How many for each parser.")
@click.option("--seed", default=0, show_default=True, help="The seed of the first input.")
def main(targets: tuple[str, ...], inputs: int, seed: int) -> None:
    signal.signal(signal.SIGVTALRM, _stop)
    with contextlib.suppress(ValueError):  # macOS has no such cap
        resource.setrlimit(resource.RLIMIT_AS, (MAX_BYTES, MAX_BYTES))
    failures = 0
    for target in targets or TARGETS:
        for each in range(seed, seed + inputs):
            if failure := failure_of(target, each):
                failures += 1
                print(f"FAILED: {target} --seed {each} --inputs 1\n{failure}", flush=True)
    print(f"{inputs * len(targets or TARGETS):,} inputs, {failures} failures")
    raise SystemExit(bool(failures))


if __name__ == "__main__":
    main()
