"""Makes marks from citations, lists them, and carries them to a new atlas and through exports."""

import logging
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import TypeVar

import msgspec
from msgspec import Struct, structs

from sitelore.atlas.facts import Change, Pitfall, Workflow, from_unit, story_of
from sitelore.atlas.samples import grouped
from sitelore.errors import InvalidInput, NotFound
from sitelore.evidence import LESSON_KINDS, Citation, LessonKind, Mark
from sitelore.filters import EVERYTHING, Filter
from sitelore.formats.sources import Problem, Source
from sitelore.memory.marks import Ban, Coverage, Sign, lines_of, notes_and_bans, signs_of
from sitelore.memory.service import not_found
from sitelore.pack.notes import MAX_NOTE_CHARS
from sitelore.page.actions import clip
from sitelore.page.address import without_numbers
from sitelore.store.backend import Backend, Haystack
from sitelore.store.records import Unit, Witness, key_of
from sitelore.trajectory import Trajectory, parse_time, well_formed

T = TypeVar("T")

log = logging.getLogger(__name__)

EXPORT_KEY = "sitelore_marks"

_SOURCES = 20
_TOLD_CHARS = 1500
_MESSAGE_CHARS = 80  # a change keeps no more than the start of a long line
_NAMED = 8


def mark(
    backend: Backend,
    cited: Citation,
    kind: str | None,
    reason: str,
    author: str,
    time: datetime | None = None,
) -> Mark:
    """A lesson has one mark. To mark it again can only give that a new reason."""
    if kind not in (None, *LESSON_KINDS):
        raise InvalidInput(f"{kind!r:.40} is no kind of lesson; mark a pitfall, change or workflow")
    if not all(isinstance(text, str) and len(text) <= MAX_NOTE_CHARS for text in (reason, author)):
        raise InvalidInput(
            f"a reason and an author must be text of up to {MAX_NOTE_CHARS:,} characters"
        )
    reason, author = well_formed(reason.strip()), well_formed(author.strip())
    taught, lesson, signs = _taught_at(backend, cited, kind)
    with backend.read(EVERYTHING) as haystack:
        bans = [ban for ban in _bans(haystack) if ban.kind == taught]
        ban = next((ban for _, ban in Coverage(haystack, bans).of([lesson])), None)
        if ban is None:
            name = f"{key_of(msgspec.json.encode(signs[0])):016x}"[-8:]
            ban = Ban(name, taught, reason, author, time or datetime.now(UTC), signs, ())
        elif reason:
            ban = structs.replace(ban, reason=reason, author=author)
        ban = _widened(haystack, ban, signs)
        (listed,) = _listed(haystack, [ban])
    backend.put_note(ban.as_note())
    return listed


def marks(backend: Backend, where: Filter) -> list[Mark]:
    with backend.read(where) as haystack:
        return _listed(haystack, _bans(haystack))


def renew(backend: Backend) -> None:
    """New rules may word a lesson otherwise, so each is looked up again where it was taught."""
    with backend.read(EVERYTHING) as haystack:
        bans = _bans(haystack)
        ids = {run.digest: run.id for run in haystack.runs()} if bans else {}
    for ban in bans:
        signs = set(ban.signs)
        for cited in (Citation(ids[run], state) for run, state in ban.sources if run in ids):
            try:
                signs.update(_taught_at(backend, cited, ban.kind)[2])
            except NotFound:  # these rules learn no such lesson there
                continue
        if signs != set(ban.signs):
            with backend.read(EVERYTHING) as haystack:
                renewed = _widened(haystack, ban, signs)
            backend.put_note(renewed.as_note())


def _bans(haystack: Haystack) -> list[Ban]:
    return notes_and_bans(haystack.notes())[1]


def _taught_at(
    backend: Backend, cited: Citation, kind: str | None
) -> tuple[LessonKind, Unit, tuple[Sign, ...]]:
    """A step's pitfall comes before its change. A run has one workflow, whichever state is cited.

    The change of the same step would tell of a refusal again, so it has a sign here too.
    """
    with backend.read(Filter.of([cited.trajectory])) as haystack:
        if next(haystack.runs(), None) is None:
            raise not_found([cited.trajectory])
        lessons = {
            (u.kind, seen.state): u for u, seen in _seen(haystack, _every(haystack, LESSON_KINDS))
        }
        state = 0 if kind == Workflow.kind() else cited.state
        taught = next(
            (k for k in LESSON_KINDS if kind in (None, k) and (k, state) in lessons), None
        )
        if taught is None:
            others = sorted({at for each, at in lessons if kind in (None, each)})[:_NAMED]
            hint = f"; that run has one at state {', '.join(map(str, others))}" * bool(others)
            raise NotFound(
                f"no {kind or 'lesson'} is cited as {cited}{hint}; "
                "take the citation from a pack or from advice"
            )
        lesson, change = lessons[taught, state], lessons.get((Change.kind(), state))
        signs = [signs_of(haystack, [lesson])[lesson]]
        if taught == Pitfall.kind() and change:
            said = [without_numbers(m)[:_MESSAGE_CHARS] for m in story_of(lesson).messages]
            echoes = (key for key, line in lines_of(change).items() if any(m in line for m in said))
            echo = signs_of(haystack, [change])[change]
            signs += (structs.replace(echo, line=key) for key in echoes)
    return taught, lesson, tuple(signs)


def _widened(haystack: Haystack, ban: Ban, signs: Iterable[Sign]) -> Ban:
    """With the signs of all its forms: under a filter, the map may not know their places as one."""
    ban = structs.replace(ban, signs=tuple({*ban.signs, *signs}))
    forms = [unit for unit, _ in Coverage(haystack, [ban]).of(haystack.every(ban.kind))]
    digests = {run.id: run.digest for run in haystack.runs()}
    sources = [(digests[seen.trajectory], seen.state) for _, seen in _seen(haystack, forms)]
    return structs.replace(
        ban,
        signs=tuple(sorted({*ban.signs, *signs_of(haystack, forms).values()})),
        sources=tuple(dict.fromkeys([*sources, *ban.sources]))[:_SOURCES],
    )


def _listed(haystack: Haystack, bans: Sequence[Ban]) -> list[Mark]:
    covered = Coverage(haystack, bans).of(_every(haystack, {ban.kind for ban in bans}))
    forms = grouped(((u, ban) for u, ban in covered if u.kind == ban.kind), lambda pair: pair[1].id)
    listed = []
    for ban in bans:
        found = Mark(id=ban.id, kind=ban.kind, reason=ban.reason, author=ban.author, time=ban.time)
        if seen := _seen(haystack, (unit for unit, _ in forms.get(ban.id, ()))):
            unit, first = seen[0]
            found = replace(
                found,
                lesson=_told(unit),
                citation=Citation(first.trajectory, first.state),
                runs=len({each.trajectory for _, each in seen}),
                sites=tuple(dict.fromkeys(each.site for _, each in seen)),
            )
        listed.append(found)
    return listed


def _every(haystack: Haystack, kinds: Iterable[str]) -> list[Unit]:
    return [unit for kind in kinds for unit in haystack.every(kind)]


def _seen(haystack: Haystack, units: Iterable[Unit]) -> list[tuple[Unit, Witness]]:
    """The commonest first."""
    by_key = {unit.key: unit for unit in units}
    runs = haystack.witnesses(by_key)
    found = ((by_key[key], seen) for key, each in runs.items() for seen in each)
    return sorted(found, key=lambda p: (-len(runs[p[0].key]), p[1].trajectory, p[1].state))


def _told(lesson: Unit) -> str:
    if lesson.kind == Workflow.kind():
        goal = from_unit(lesson, Workflow).goal
        text = f"goal: {clip(goal, _TOLD_CHARS // 3) or 'none'}{lesson.text.removeprefix(goal)}"
    else:
        place = story_of(lesson).place
        text = f'on "{place.title or place.path}": {lesson.text}'
    return clip(text, _TOLD_CHARS)


class _Carried(Struct, frozen=True):
    """A mark in an exported run. It names a state of that run, and so holds in any version."""

    kind: LessonKind
    state: int
    reason: str = ""
    author: str = ""
    time: datetime | None = None


def carried(marks_of_a_run: Iterable[Mark]) -> dict[str, object]:
    """What to add to the run's record in an export."""
    found = [
        _Carried(each.kind, each.citation.state, each.reason, each.author, each.time)
        for each in marks_of_a_run
        if each.citation
    ]
    return {EXPORT_KEY: msgspec.to_builtins(found)} if found else {}


def with_carried_marks(
    backend: Backend,
    sources: Iterable[Source | Problem],
    ingest: Callable[[Iterable[Source | Problem]], Iterator[T]],
) -> Iterator[T]:
    """Stores each run without the marks that it carries, and then sets those."""
    waiting: deque[list[tuple[Citation, _Carried]]] = deque()

    def bare() -> Iterator[Source | Problem]:
        for source in sources:
            unloaded, found = _unloaded(source)
            waiting.append(found)
            yield unloaded

    for outcome in ingest(bare()):
        found = waiting.popleft()
        for cited, each in () if isinstance(outcome, Problem) else found:
            try:
                time = each.time and parse_time(each.time)
                mark(backend, cited, each.kind, each.reason, each.author, time)
            except (NotFound, InvalidInput) as error:
                log.warning("The mark on %s was not set: %s.", cited, error)
        yield outcome


def _unloaded(source: Source | Problem) -> tuple[Source | Problem, list[tuple[Citation, _Carried]]]:
    if isinstance(source, Problem) or EXPORT_KEY not in source.trajectory._source:
        return source, []
    record = source.trajectory.to_dict()
    try:
        found = msgspec.convert(record.pop(EXPORT_KEY), list[_Carried])
    except msgspec.ValidationError as error:
        cause = f'"{EXPORT_KEY}" is not as `sitelore export` writes it ({error}); mend or remove it'
        return Problem(source.place, cause), []
    run = Trajectory.from_dict(record)
    return replace(source, trajectory=run), [(Citation(run.id, each.state), each) for each in found]
