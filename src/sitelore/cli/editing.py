"""Commands that label and erase what is stored."""

from typing import Annotated

from typer import Argument, Option

from sitelore.cli import options
from sitelore.cli.output import say, say_json, table, warn
from sitelore.errors import InvalidInput
from sitelore.filters import EVERYTHING, Filter
from sitelore.memory.labels import relabelling
from sitelore.pack.markdown import count
from sitelore.sites import host_of, site_of
from sitelore.trajectory import well_formed


def label(
    ids: Annotated[list[str], Argument(metavar="ID...")],
    outcome: Annotated[
        str | None, Option(metavar="WORD", help="success, failure or unknown.")
    ] = None,
    tags: Annotated[
        list[str] | None,
        Option("--tag", metavar="TAG", help='Repeatable. Replaces the tags; "" clears them.'),
    ] = None,
    site: Annotated[
        str | None,
        Option("--site", metavar="NAME", help='The site of all its pages; "" clears it.'),
    ] = None,
    store: options.Store = None,
    as_json: options.Json = False,
) -> None:
    """Set the outcome, tags or site of runs."""
    with options.opened(store) as engine:
        labelled = engine.label(Filter.of(ids), relabelling(outcome, tags or None, site))
    if as_json:
        say_json({"labelled": labelled})
    else:
        say(f"Labelled {count(len(labelled), 'run')}.")


def site(
    hosts: Annotated[list[str] | None, Argument(metavar="[HOST]...")] = None,
    name: Annotated[
        str | None, Option("--name", metavar="NAME", help="Make the hosts one site of this name.")
    ] = None,
    apart: Annotated[bool, Option("--apart", help="Make each host a site of its own.")] = False,
    reset: Annotated[bool, Option("--reset", help="Go back to the default for the hosts.")] = False,
    store: options.Store = None,
    as_json: options.Json = False,
) -> None:
    """Show which site each host belongs to, or change it."""
    if bool(name) + apart + reset != bool(hosts):
        raise InvalidInput("give hosts together with one of --name, --apart and --reset")
    given = [well_formed(host_of(host) or host.lower()) for host in hosts or []]
    with options.opened(store) as engine:
        if given:
            engine.backend.declare_sites(
                {h: h if apart else name and well_formed(name) for h in given}
            )
        with engine.backend.read(EVERYTHING) as haystack:
            declared = haystack.declared_sites()
            seen = {host for run in haystack.runs() for host in run.hosts if host}
    for host in sorted(set(given) - seen):
        warn(f"No stored run has visited {host}; this will hold once one has.")
    sites = {host: site_of(host, declared) for host in sorted({*seen, *declared})}
    if as_json:
        say_json(sites)
    else:
        say(table([("HOST", "SITE"), *sites.items()]))


def forget(
    id_arguments: options.IdArguments = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Only list what would go.")] = False,
    ids: options.Ids = None,
    site: options.Site = None,
    tags: options.Tags = None,
    outcome: options.Outcome = None,
    since: options.Since = None,
    until: options.Until = None,
    store: options.Store = None,
    as_json: options.Json = False,
) -> None:
    """Erase runs, and all that only they taught, down to their bytes on disk."""
    where = options.to_filter(
        [*(id_arguments or []), *(ids or [])], site, tags, outcome, since, until
    )
    with options.opened(store) as engine:
        forgotten = engine.forget(where, dry_run)
    if as_json:
        say_json({"ids": forgotten, "dry_run": dry_run})
    else:
        verb = "Would forget" if dry_run else "Forgot"
        say("\n".join([*forgotten, f"{verb} {count(len(forgotten), 'run')}."]))
