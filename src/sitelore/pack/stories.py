"""Changes, pitfalls, workflows and joined paths as items."""

from collections.abc import Collection, Iterator, Sequence

from sitelore.atlas.facts import Workflow
from sitelore.atlas.stories import step_lines, story_lines
from sitelore.evidence import Item
from sitelore.models.text import text_tokens
from sitelore.pack.choose import Piece
from sitelore.pack.markdown import cite, count, day, explain, item_text
from sitelore.page.actions import clip
from sitelore.search import weights
from sitelore.search.candidates import Story
from sitelore.search.paths import Hop
from sitelore.store.records import Tally

_GOAL_CHARS = 1500


class WholeDraft:
    """An item that goes in whole or not at all."""

    def __init__(self, item: Item, body: Sequence[str], worth: float) -> None:
        self.rank = worth
        self._item = item
        self._piece = Piece(body, worth)
        self._piece.tokens = text_tokens(item.text) + 2

    @property
    def pieces(self) -> Iterator[Piece]:
        yield self._piece

    def item(self, chosen: Collection[Piece]) -> Item | None:
        return self._item if self._piece in chosen else None


def story_draft(story: Story) -> WholeDraft:
    fact, seen = story.fact, story.seen
    runs = count(seen.runs, "run")
    if isinstance(fact, Workflow):
        heading = f"{'Workflow' if fact.route else 'Task'} ({story.site})"
        goal = [f"goal: {clip(fact.goal, _GOAL_CHARS)}"] if fact.goal else []
        body = [*goal, *step_lines(fact)]
        runs += _outcomes(seen)
    else:
        name = type(fact).__name__
        heading = f"{name}: {fact.place.title or fact.place.path} ({story.site})"
        body = story_lines(fact)
    outdated = "; superseded by later runs" if story.is_superseded else ""
    provenance = f"at {cite(seen)}, {runs}, last seen {day(seen.last)}{outdated}"
    words = ", ".join(sorted(story.match.terms)) or "none"
    item = Item(
        kind=fact.kind(),
        text=item_text(heading, provenance, body),
        citations=(cite(seen),),
        why=f"{explain(story, weights.STORY)}; words: {words}",
    )
    return WholeDraft(item, body, story.chance)


def path_draft(path: Sequence[Hop], worth: float) -> WholeDraft:
    end = path[-1].change.destination
    body = [
        f'on "{hop.change.place.title or hop.change.place.path}": '
        f"{'; '.join(map(str, hop.change.lead_up))} ({cite(hop.seen)})"
        for hop in path
    ]
    body.append(f'arrives at "{end.title or end.path}"')
    runs = len({hop.seen.trajectory for hop in path})
    oldest = min(hop.seen.last for hop in path)
    item = Item(
        kind="path",
        text=item_text(
            f"Path to {end.title or end.path} ({path[0].seen.site})",
            f"joined from {count(runs, 'run')}; its oldest step was last seen {day(oldest)}",
            body,
        ),
        citations=tuple(cite(hop.seen) for hop in path),
        why="the question asks how, and this is a shortest known way to one of the best screens",
    )
    return WholeDraft(item, body, worth)


def _outcomes(seen: Tally) -> str:
    known = ((seen.successes, "succeeded"), (seen.failures, "failed"))
    words = ", ".join(f"{number} {word}" for number, word in known if number)
    return f" ({words or 'outcome unknown'})"
