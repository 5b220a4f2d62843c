"""Changes, pitfalls, workflows and joined paths as items."""

from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cached_property, partial

from sitelore.atlas.facts import Stretch, Workflow
from sitelore.atlas.stories import step_lines, story_lines, stretch_lines
from sitelore.evidence import Item
from sitelore.models.text import text_tokens
from sitelore.pack.choose import Piece
from sitelore.pack.markdown import cite, count, day, item_text, why
from sitelore.page.actions import clip
from sitelore.search.paths import Hop
from sitelore.search.select import RankedStory
from sitelore.store.records import Tally

_GOAL_CHARS = 1500
_TITLE_CHARS = 80
_HEADING_TOKENS = 55


class WholeDraft:
    """An item that goes in whole or not at all. Most do not, so it is made only if it does."""

    def __init__(self, make: Callable[[], Item], rank: float, worth: float, tokens: int) -> None:
        self.rank = rank
        self._make = make
        self._piece = Piece([], worth)
        self._piece.tokens = tokens

    @property
    def pieces(self) -> Iterator[Piece]:
        yield self._piece

    def item(self, chosen: Collection[Piece]) -> Item | None:
        return self._item if self._piece in chosen else None

    @cached_property
    def _item(self) -> Item:
        return self._make()


def story_item(ranked: RankedStory) -> Item:
    story = ranked.story
    fact, seen = story.fact, story.seen
    runs = count(seen.runs, "run")
    if isinstance(fact, Workflow | Stretch):
        name = (
            "Part of a run" if isinstance(fact, Stretch) else "Workflow" if fact.steps else "Task"
        )
        goal = [f"goal: {clip(fact.goal, _GOAL_CHARS)}"] if fact.goal else []
        body = [*goal, *(stretch_lines(fact) if isinstance(fact, Stretch) else step_lines(fact))]
        kind, runs = Workflow.kind(), runs + _outcomes(seen)
    else:
        title = fact.place.path if fact.place.title in ("", story.app.name) else fact.place.title
        name = f"{type(fact).__name__}: {clip(title, _TITLE_CHARS)}"
        kind, body = fact.kind(), story_lines(fact)
    elsewhere = "".join(f"; {count(each.runs, 'run')} on {each.site}" for each in story.elsewhere)
    doubt = "; may have changed since" if story.is_doubted else ""
    outdated = "; superseded by later runs" if story.is_superseded else doubt
    provenance = f"at {cite(seen)}, {runs}, last seen {day(seen.last)}{elsewhere}{outdated}"
    return Item(
        kind=kind,
        text=item_text(f"{name} ({seen.site})", provenance, body),
        citations=(cite(seen),),
        why=why(ranked.chance, ranked.reasons(), ranked.terms),
    )


def story_draft(ranked: RankedStory) -> WholeDraft:
    fact = ranked.story.fact
    goal = len(fact.goal) if isinstance(fact, Workflow) else 0
    told_text = ranked.story.unit.text[max(goal - _GOAL_CHARS, 0) :]
    tokens = text_tokens(f"{told_text} {ranked.story.seen.site}") + _HEADING_TOKENS
    rank = float(ranked.scores.chances[ranked.row])  # the best match first, even if it adds less
    return WholeDraft(partial(story_item, ranked), rank, ranked.chance, tokens)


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
    return WholeDraft(lambda: item, worth, worth, text_tokens(item.text) + 2)


def _outcomes(seen: Tally) -> str:
    known = ((seen.successes, "succeeded"), (seen.failures, "failed"))
    words = ", ".join(f"{number} {word}" for number, word in known if number)
    return f" ({words or 'outcome unknown'})"
