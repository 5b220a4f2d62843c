"""The commands for what people tell a memory: notes on screens, and marks on wrong lessons."""

import getpass
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from textwrap import indent

import click
import msgspec

from sitelore.cli import options
from sitelore.cli.output import say, say_json, warn
from sitelore.errors import InvalidInput, NotFound
from sitelore.evidence import LESSON_KINDS, Citation, Mark
from sitelore.pack.markdown import count
from sitelore.pack.notes import new_note
from sitelore.sites import host_of
from sitelore.store.records import Note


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
            _remove("note", remove, service.notes(), service.remove_notes, as_json)
        elif screen is None:
            _list("note", service.notes(), as_json)
        else:
            is_address = screen.startswith("/") or "://" in screen
            page = screen if is_address else service.state(Citation.parse(screen))
            written = new_note(page, title, text or "", _user() if author is None else author)
            service.put_note(written)
            if (host := host_of(written.url)) and host not in service.sites():
                warn(f"No stored run has visited {host}; packs will show the note once one has.")
            if as_json:
                say_json(msgspec.to_builtins(written))
            else:
                say(f"Added note {written.id} on {_where(written)}.")


@click.command
@click.argument("lesson", metavar="[ID:STATE]", required=False)
@click.argument("reason", metavar="[REASON]", default="")
@click.option(
    "--kind",
    type=click.Choice(LESSON_KINDS),
    help="Which of the lessons cited there.  [default: the first of these that there is]",
)
@click.option("--author", metavar="NAME", help="Whose mark it is.  [default: your user name]")
@click.option("--remove", metavar="MARK", multiple=True, help="Remove this mark. Repeatable.")
@options.store
@options.as_json
def mark(
    lesson: str | None,
    reason: str,
    kind: str | None,
    author: str | None,
    remove: tuple[str, ...],
    store: str | None,
    as_json: bool,
) -> None:
    """Mark a lesson as wrong, to keep it out of answers. With no arguments, list the marks.

    Name a pitfall, a change or a workflow by the citation that a pack or advice gives it.
    """
    if remove and lesson:
        raise InvalidInput("either mark a lesson or --remove a mark, not both")
    with options.opened(store) as service:
        if remove:
            _remove("mark", remove, service.marks(), service.unmark, as_json)
        elif lesson is None:
            _list("mark", service.marks(), as_json)
        else:
            author = _user() if author is None else author
            made = service.mark(Citation.parse(lesson), kind, reason, author)
            if as_json:
                say_json(msgspec.to_builtins(made))
            else:
                source = f"{count(made.runs, 'run')} on {', '.join(made.sites)}"
                say(f"Marked as wrong: this {made.kind}, from {source}.")
                say(indent(made.lesson, "  "))
                say(f"To bring it back: sitelore mark --remove {made.id}")


def _remove(
    noun: str,
    ids: Sequence[str],
    kept: Sequence[Note | Mark],
    remove: Callable[[Collection[str]], list[str]],
    as_json: bool,
) -> None:
    if unknown := sorted(set(ids) - {each.id for each in kept}):
        raise NotFound(f"there is no {noun} {', '.join(unknown)}; `sitelore {noun}` lists them")
    removed = remove(ids)
    if as_json:
        say_json({"removed": removed})
    else:
        say(f"Removed {count(len(removed), noun)}.")


def _list(noun: str, kept: Sequence[Note | Mark], as_json: bool) -> None:
    if as_json:
        say_json(msgspec.to_builtins(kept))
        return
    for each in kept:
        if isinstance(each, Note):
            subject, text = _where(each), each.text
        else:
            subject = f"{each.kind} at {each.citation}" if each.citation else each.kind
            text = each.lesson or "no stored run teaches it now"
            text += f"\nwrong because: {each.reason}" * bool(each.reason)
        say(f"{each.id}  {subject}  {', '.join(filter(None, (each.author, f'{each.time:%F}')))}")
        say(indent(text, "  "))
    if not kept:
        warn(f"There are no {noun}s.")


def _where(note: Note) -> str:
    return f'{note.url} "{note.title}"' if note.title else note.url


def _user() -> str:
    with suppress(KeyError, OSError):  # a container's user may have no name
        return getpass.getuser()
    return ""
