"""The command by which a person shows a task by hand."""

import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import click

from sitelore.cli import options
from sitelore.cli.output import say, say_json, warn
from sitelore.errors import InvalidInput
from sitelore.memory.memory import Memory
from sitelore.pack.markdown import count
from sitelore.recording.by_hand import Watcher, opened
from sitelore.recording.run import Run


@click.command
@click.argument("url")
@click.option("--goal", metavar="TEXT", help="The task that you will show.  [default: asks]")
@click.option(
    "--outcome",
    metavar="WORD",
    default="success",
    show_default=True,
    help="success, failure or unknown.",
)
@click.option("--id", "run_id", metavar="ID", help="The run's id.  [default: from the time]")
@click.option("--tag", "tags", metavar="TAG", multiple=True, help="A tag for the run. Repeatable.")
@click.option("--site", metavar="NAME", help="The site of all its pages.")
@click.option("--browser", metavar="PATH", type=Path, help="The Chromium or Chrome to start.")
@click.option("--profile", metavar="DIR", type=Path, help="Keep cookies here, to stay signed in.")
@click.option("--no-screenshots", is_flag=True, help="Take no screenshots.")
@click.option("--redact/--no-redact", default=True, help="Mask secrets.  [default: yes]")
@click.option(
    "--redact-pattern",
    "patterns",
    metavar="REGEX",
    multiple=True,
    help="Mask this too. Repeatable.",
)
@options.embedder
@options.store
@options.as_json
def record(
    url: str,
    goal: str | None,
    outcome: str,
    run_id: str | None,
    tags: tuple[str, ...],
    site: str | None,
    browser: Path | None,
    profile: Path | None,
    no_screenshots: bool,
    redact: bool,
    patterns: tuple[str, ...],
    embedder: str | None,
    store: str | None,
    as_json: bool,
) -> None:
    """Open a browser at URL, and record a task as you do it by hand."""
    if goal is None and sys.stdin.isatty():
        goal = click.prompt("What task will you show", err=True)
    if not goal or not goal.strip():
        raise InvalidInput("the run needs a goal; give it with --goal")
    if patterns and not redact:
        raise InvalidInput("--redact-pattern and --no-redact conflict; leave one out")
    with Memory(options.location(store), embedder=embedder) as memory:
        run = Run(
            goal,
            memory,
            id=run_id,
            outcome=outcome,
            tags=tags,
            site=site,
            screenshots=not no_screenshots,
            redact=redact and (patterns or True),
        )
        with opened(url if "://" in url else f"https://{url}", browser, profile) as page:
            watcher = Watcher(page, run)
            watcher.start()
            with _stop_signal() as stop:
                warn("Recording. When the task is done, press Enter here or close the browser.")
                watcher.watch(stop.is_set)
                steps = run.steps
                if not steps:
                    raise InvalidInput("nothing was done in the browser, so nothing is stored")
                run.end()
    if as_json:
        say_json({"id": run.id, "steps": steps})
    else:
        say(f"Recorded {run.id}, with {count(steps, 'step')}.")


@contextmanager
def _stop_signal() -> Iterator[threading.Event]:
    """Set by Enter or by Ctrl-C, neither of which should lose the run."""
    stop = threading.Event()

    def await_enter() -> None:
        # Not through sys.stdin, whose lock this thread would still hold as Python exits.
        with suppress(OSError):
            if os.read(0, 1024):
                stop.set()

    threading.Thread(target=await_enter, daemon=True).start()
    earlier = signal.signal(signal.SIGINT, lambda *_: stop.set())
    try:
        yield stop
    finally:
        signal.signal(signal.SIGINT, earlier)
