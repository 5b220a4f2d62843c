"""`sitelore runbook`: what is known, written to a folder."""

from dataclasses import asdict
from pathlib import Path

import click

from sitelore.cli import options
from sitelore.cli.output import say, say_json
from sitelore.errors import InvalidInput
from sitelore.filters import Filter
from sitelore.pack.markdown import count
from sitelore.pack.runbook.folder import write_folder


@click.command
@click.argument("folder", metavar="DIR", type=Path)
@click.option("--force", is_flag=True, help="Write over files that were edited, or are not pages.")
@options.filters
@options.store
@options.as_json
def runbook(folder: Path, force: bool, where: Filter, store: str | None, as_json: bool) -> None:
    """Write what is known of each site as linked Markdown."""
    with options.opened(store) as service:
        pages = service.runbook(where)
    if not pages:
        raise InvalidInput("there are no runs to write of; add some, or widen the filters")
    report = write_folder(folder, pages, force)
    if as_json:
        say_json({"index": folder / "index.md", **asdict(report)})
        return
    say(
        f"Wrote {count(len(report.written), 'page')}; {len(report.unchanged)} unchanged, "
        f"{len(report.removed)} removed. Start at {folder / 'index.md'}."
    )
