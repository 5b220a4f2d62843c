"""Commands that label and erase what is stored."""

import click

from sitelore.cli import options
from sitelore.cli.output import say, say_json, table, warn
from sitelore.errors import InvalidInput
from sitelore.filters import EVERYTHING, Filter
from sitelore.memory.labels import Relabelling
from sitelore.pack.markdown import count
from sitelore.sites import host_of
from sitelore.trajectory import well_formed


@click.command
@click.argument("ids", metavar="ID...", nargs=-1, required=True)
@click.option("--outcome", metavar="WORD", help="success, failure or unknown.")
@click.option(
    "--tag",
    "tags",
    metavar="TAG",
    multiple=True,
    help='Repeatable. Replaces the tags; "" clears them.',
)
@click.option("--site", metavar="NAME", help='The site of all its pages; "" clears it.')
@options.store
@options.as_json
def label(
    ids: tuple[str, ...],
    outcome: str | None,
    tags: tuple[str, ...],
    site: str | None,
    store: str | None,
    as_json: bool,
) -> None:
    """Set the outcome, tags or site of runs."""
    with options.opened(store) as service:
        labelled = service.label(Filter.of(ids), Relabelling.of(outcome, tags or None, site))
    if as_json:
        say_json({"labelled": labelled})
    else:
        say(f"Labelled {count(len(labelled), 'run')}.")


@click.command
@click.argument("hosts", metavar="[HOST]...", nargs=-1)
@click.option("--name", metavar="NAME", help="Make the hosts one site of this name.")
@click.option("--apart", is_flag=True, help="Make each host a site of its own.")
@click.option("--reset", is_flag=True, help="Go back to the default for the hosts.")
@options.store
@options.as_json
def site(
    hosts: tuple[str, ...],
    name: str | None,
    apart: bool,
    reset: bool,
    store: str | None,
    as_json: bool,
) -> None:
    """Show which site each host belongs to, or change it."""
    if bool(name) + apart + reset != bool(hosts):
        raise InvalidInput("give hosts together with one of --name, --apart and --reset")
    given = [well_formed(host_of(host) or host.lower()) for host in hosts]
    with options.opened(store) as service:
        if given:
            service.declare_sites({h: h if apart else name and well_formed(name) for h in given})
        seen = {host for run in service.runs(EVERYTHING) for host in run.hosts} if given else ()
        sites = service.sites()
    for host in sorted(set(given).difference(seen)):
        warn(f"No stored run has visited {host}; this will hold once one has.")
    if as_json:
        say_json(sites)
    else:
        say(table([("HOST", "SITE"), *sites.items()]))


@click.command
@options.id_arguments
@click.option("--dry-run", is_flag=True, help="Only list what would go.")
@options.filters
@options.store
@options.as_json
def forget(where: Filter, dry_run: bool, store: str | None, as_json: bool) -> None:
    """Erase runs, and all that only they taught, down to their bytes on disk."""
    with options.opened(store) as service:
        forgotten = service.forget(where, dry_run)
    if as_json:
        say_json({"ids": forgotten, "dry_run": dry_run})
    else:
        verb = "Would forget" if dry_run else "Forgot"
        say("\n".join([*forgotten, f"{verb} {count(len(forgotten), 'run')}."]))
