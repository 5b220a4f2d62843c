"""Commands that look after a store."""

import click

from sitelore.cli import options
from sitelore.cli.output import embedding_progress, say, say_json, tracked
from sitelore.pack.markdown import count


@click.command
@options.embedder
@options.store
@options.as_json
def reindex(embedder: str | None, store: str | None, as_json: bool) -> None:
    """Rebuild the atlas and the indexes from the runs. With --embedder, make every vector anew."""
    with options.opened(store, embedder) as service, embedding_progress() as progress:
        service.reindex(lambda runs: tracked(runs, "Reindexing"), progress)
        figures = service.stats()
    if as_json:
        say_json(figures)
    else:
        say(f"Reindexed {count(figures['trajectories'], 'run')}.")


@click.command
@options.store
@options.as_json
def check(store: str | None, as_json: bool) -> None:
    """Verify the database, every run, the index and the screenshots."""
    with options.opened(store) as service:
        faults = service.check(lambda runs: tracked(runs, "Checking"))
    if as_json:
        say_json({"ok": not faults, "faults": faults})
    else:
        say("\n".join(faults) or "The store is sound.")
    if faults:
        raise SystemExit(1)
