"""The command for people's notes on screens."""

import getpass
import secrets
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime

import click
import msgspec

from sitelore.atlas.facts import Place
from sitelore.atlas.screens import see
from sitelore.cli import options
from sitelore.cli.output import say, say_json, warn
from sitelore.cli.query import stored_state
from sitelore.errors import InvalidInput, NotFound
from sitelore.memory.service import Service
from sitelore.pack.markdown import count
from sitelore.sites import host_of
from sitelore.store.records import Note
from sitelore.trajectory import well_formed

_MAX_CHARS = 1000  # so that a note always fits in advice


@click.command
@click.argument("screen", metavar="[URL|ID:STATE]", required=False)
@click.argument("text", metavar="[TEXT]", required=False)
@click.option("--title", metavar="TITLE", help="Only the pages at the URL with this title.")
@click.option("--author", metavar="NAME", help="Whose note it is.  [default: your user name]")
@click.option("--remove", metavar="NOTE", multiple=True, help="Remove this note. Repeatable.")
@options.store
@options.as_json
def note(
    screen: str | None,
    text: str | None,
    title: str | None,
    author: str | None,
    remove: tuple[str, ...],
    store: str | None,
    as_json: bool,
) -> None:
    """Attach your own note to a screen. With no arguments, list the notes."""
    if remove and screen:
        raise InvalidInput("either write a note or --remove one, not both")
    with options.opened(store) as service:
        if remove:
            _remove(service, remove, as_json)
        elif screen is None:
            _list(service.notes(), as_json)
        else:
            url, title = _screen(service, screen, title)
            written = _note(url, title, text or "", _user() if author is None else author)
            service.put_note(written)
            if (host := host_of(url)) and host not in service.sites():
                warn(f"No stored run has visited {host}; packs will show the note once one has.")
            if as_json:
                say_json(msgspec.to_builtins(written))
            else:
                say(f"Added note {written.id} on {_where(written)}.")


def _screen(service: Service, screen: str, title: str | None) -> tuple[str, str]:
    """The address is cut to its pattern: the rest of a query may hold a token."""
    if not screen.startswith("/") and "://" not in screen:
        state = stored_state(service, screen)
        screen, title = state.url, see(state.url, state.text).title if title is None else title
    path = Place.at(well_formed(screen), "").address
    if not path and not title:
        raise InvalidInput(f"{screen!r} names no screen; give a URL, a /path or ID:STATE")
    origin = f"{screen.partition('://')[0]}://{host}" if (host := host_of(screen)) else ""
    return well_formed(origin) + path, well_formed(title or "")


def _note(url: str, title: str, text: str, author: str) -> Note:
    if not text.strip() or len(text) > _MAX_CHARS:
        raise InvalidInput(
            f"a note must be 1 to {_MAX_CHARS:,} characters; give it after the screen"
        )
    text, author = well_formed(text.strip()), well_formed(author)
    return Note(secrets.token_hex(4), url, title, text, author, datetime.now(UTC))


def _remove(service: Service, ids: Sequence[str], as_json: bool) -> None:
    if unknown := sorted(set(ids) - {each.id for each in service.notes()}):
        raise NotFound(f"there is no note {', '.join(unknown)}; `sitelore note` lists them")
    removed = service.remove_notes(ids)
    if as_json:
        say_json({"removed": removed})
    else:
        say(f"Removed {count(len(removed), 'note')}.")


def _list(notes: Sequence[Note], as_json: bool) -> None:
    if as_json:
        say_json(msgspec.to_builtins(notes))
        return
    for each in notes:
        say(f"{each.id}  {_where(each)}  {each.author}, {each.time.date()}")
        say("\n".join(f"  {line}" for line in each.text.splitlines()))
    if not notes:
        warn("There are no notes.")


def _where(note: Note) -> str:
    return f'{note.url} "{note.title}"' if note.title else note.url


def _user() -> str:
    with suppress(KeyError, OSError):  # a container's user may have no name
        return getpass.getuser()
    return ""
