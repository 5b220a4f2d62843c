"""What callers pass, checked and made fit to store or to search."""

from sitelore.errors import InvalidInput
from sitelore.limits import MAX_QUESTION_CHARS
from sitelore.store.records import Note
from sitelore.trajectory import Record, Trajectory, parse_id, parse_time, well_formed


def checked(question: str, what: str = "question", may_be_blank: bool = False) -> str:
    if not isinstance(question, str) or not (question.strip() or may_be_blank):
        raise InvalidInput(f"the {what} is empty; put it in words")
    if len(question) > MAX_QUESTION_CHARS:
        raise InvalidInput(f"the {what} is over {MAX_QUESTION_CHARS:,} characters; shorten it")
    return well_formed(question)


def checked_run(given: Trajectory | Record) -> Trajectory:
    """Our own type is read back from its dictionary, so that it meets the same checks."""
    return Trajectory.from_dict(given.to_dict() if isinstance(given, Trajectory) else given)


def checked_note(note: Note) -> Note:
    return Note(
        id=parse_id(note.id),
        url=checked(note.url, "address", may_be_blank=True),
        title=checked(note.title, "title", may_be_blank=True),
        text=checked(note.text, "note"),
        author=checked(note.author, "author's name", may_be_blank=True),
        time=parse_time(note.time),
    )


def require_count(what: str, value: int, least: int, most: int | None = None) -> None:
    if isinstance(value, bool) or not isinstance(value, int) or value < least:
        raise InvalidInput(f"{what} is {value!r}; give a whole number of {least} or more")
    if most is not None and value > most:
        raise InvalidInput(f"{what} is over {most:,}; give a smaller one")
