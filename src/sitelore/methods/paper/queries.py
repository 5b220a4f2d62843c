"""AgentRunbook-R's first step: the controller turns a question into a search of each pool."""

from collections import Counter
from collections.abc import Sequence
from typing import TypeVar

from msgspec import Struct

from sitelore.methods.paper.controller import Controller, Prompt
from sitelore.methods.paper.index import Pools
from sitelore.methods.paper.sources import Pool
from sitelore.page.actions import clip
from sitelore.store.records import Run

T = TypeVar("T")

_INSTRUCTIONS = """\
You plan the search of a web agent's memory. Someone else will answer the question from what is \
found, so do not answer it. The memory has three parts, each searched by meaning.

- Raw states are pages as the agent saw them. "raw_state_queries" holds up to {most} phrases, one \
for each distinct page, form, menu or dialog that must be seen. Do not rephrase one page twice.
- Events tell what an action changed. "event_query" names an action and the change asked about.
- Notes tell how tasks are done and where the traps are. "note_query" names the general kind of \
task.

Write brief search phrases. Keep the names and labels that the question gives. Drop whatever tells \
how to format the answer, and the options of a multiple choice. Leave a query empty if its part \
cannot help.

Examples:

Question: In our library catalogue, which columns does the Overdue loans table have? Box the list.
{{"raw_state_queries": ["Overdue loans table column headers"], "event_query": "", \
"note_query": "review overdue loans"}}

Question: After I press Confirm booking with no guest name, what happens? A. A warning B. Nothing
{{"raw_state_queries": ["booking form guest name Confirm booking"], "event_query": "press Confirm \
booking with the guest name empty", "note_query": "book a room"}}

Question: Which field is on the New supplier form but not on the New customer form?
{{"raw_state_queries": ["New supplier form fields", "New customer form fields"], \
"event_query": "", "note_query": "create a supplier or a customer"}}

Question: I must move a pupil to another class. Which two modules do I use, in order?
{{"raw_state_queries": ["pupil record class field"], "event_query": "save a change of a pupil's \
class", "note_query": "transfer a pupil between classes"}}
"""
_FORM = '{"raw_state_queries": ["..."], "event_query": "...", "note_query": "..."}'
_GOALS, _TITLES, _NOTES, _HOSTS = 6, 6, 4, 6


class Queries(Struct, frozen=True):
    raw_state_queries: list[str]
    event_query: str
    note_query: str


class _Reply(Struct):
    raw_state_queries: list[str] | str | None = None
    event_query: str | None = None
    note_query: str | None = None

    def __post_init__(self) -> None:
        if not (self.raw() or _phrase(self.event_query) or _phrase(self.note_query)):
            raise ValueError("it holds no query")

    def raw(self) -> list[str]:
        given = self.raw_state_queries
        phrases = filter(None, map(_phrase, given if isinstance(given, list) else [given]))
        distinct: dict[str, str] = {}
        for phrase in phrases:
            distinct.setdefault(phrase.casefold(), phrase)
        return list(distinct.values())


def generate_queries(
    controller: Controller, question: str, has_image: bool, inventory: str, most: int
) -> Queries | None:
    image = "\nA screenshot comes with the question, which you cannot see." * has_image
    task = f"What the memory holds:\n{inventory}\n\nQuestion: {question}{image}"
    reply = controller.ask(Prompt(_INSTRUCTIONS.format(most=most), _FORM, [task], _Reply))
    if reply is None:
        return None
    return Queries(reply.raw()[:most], _phrase(reply.event_query), _phrase(reply.note_query))


def inventory(runs: Sequence[Run], pools: Pools) -> str:
    def titles(pool: Pool) -> list[str]:
        return [entry.title for _, entry in pools.members.get(pool, ()) if entry.title]

    hosts = Counter(host for run in runs for host in run.hosts if host)
    samples = {
        "Hosts": [host for host, _ in hosts.most_common(_HOSTS)],
        "Entries": [f"{len(members)} {pool}" for pool, members in pools.members.items()],
        "Some goals": _evenly([run.goal for run in runs if run.goal], _GOALS),
        "Common pages": [title for title, _ in Counter(titles(Pool.SLICES)).most_common(_TITLES)],
        "Some procedure notes": _evenly(titles(Pool.PROCEDURES), _NOTES),
        "Some hint notes": _evenly(titles(Pool.HINTS), _NOTES),
    }
    return "\n".join(
        f"{name}: {' | '.join(clip(_phrase(value), 160) for value in values)}"
        for name, values in samples.items()
        if values
    )


def _evenly(values: Sequence[T], count: int) -> list[T]:
    count = min(count, len(values))
    return [values[n * len(values) // count] for n in range(count)]


def _phrase(text: str | None) -> str:
    """A model that copies the form's dots has written no query."""
    return " ".join(text.split()) if text and text.strip(" \n.") else ""
