"""Gives its own id to a run whose folder only happens to have the name of another's."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from datetime import datetime

from sitelore.formats.sources import Format, Problem, Source
from sitelore.limits import MAX_ID_CHARS
from sitelore.store.records import digest_of, key_of, milliseconds
from sitelore.trajectory import Trajectory

_NAMED_BY_FOLDER = (Format.BROWSERGYM, Format.PLAYWRIGHT_MCP)


def told_apart(
    sources: Iterable[Source | Problem], stored_time: Callable[[str], datetime | None]
) -> Iterator[Source | Problem]:
    """The first keeps the name. A run that has grown began when it did before, so keeps its id."""
    taken: dict[str, tuple[datetime | None, int]] = {}  # in this walk: when it began, and its hash

    def own_id(run: Trajectory) -> str:
        content = key_of(digest_of(run.to_dict()), str(run.outcome))
        began, holder = taken.get(run.id) or (stored_time(run.id), content)
        name = run.id
        if run.time and began and milliseconds(run.time) != milliseconds(began):
            name = _with_hash(name, key_of(milliseconds(run.time)))
            holder = taken.get(name, (None, content))[1]
        if holder != content or (began and stored_time(_with_hash(name, content))):
            return _with_hash(name, content)
        taken[name] = run.time, content
        return name

    for source in sources:
        if isinstance(source, Source) and source.format in _NAMED_BY_FOLDER:
            run = source.trajectory
            yield replace(source, trajectory=replace(run, id=own_id(run)))
        else:
            yield source


def _with_hash(name: str, key: int) -> str:
    return f"{name[: MAX_ID_CHARS - 9]}-{key & 0xFFFFFFFF:08x}"
