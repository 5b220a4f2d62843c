"""The tool that shows a run's steps."""

from collections.abc import Iterator
from typing import Annotated

from msgspec import Meta

from sitelore.atlas.moves import read_moves, settle
from sitelore.atlas.pitfalls import error_cause
from sitelore.evidence import Item
from sitelore.filters import UNKNOWN_OUTCOME
from sitelore.methods.tools.paging import page_of_lines
from sitelore.methods.tools.recorded import Moment, find_run
from sitelore.methods.tools.tool import Exploration, Explorer, PageNumber
from sitelore.pack.markdown import count
from sitelore.page.actions import clip
from sitelore.page.tree import tidy

_GOAL_CHARS = 4000


class ShowRun(Exploration, frozen=True):
    """Show one run: its goal, its outcome, and every action with the page that it led to and any
    error or message. Failed attempts and detours are included."""

    run_id: Annotated[str, Meta(description="A run's id: the part of a citation before the colon.")]
    page: PageNumber = 1

    def run(self, explorer: Explorer) -> list[Item]:
        trajectory = find_run(explorer.haystack, self.run_id)
        run = next(run for run in explorer.haystack.runs() if run.id == trajectory.id)
        moments = [Moment(trajectory, index) for index in range(len(trajectory.states))]
        goal = [f"goal: {clip(tidy(run.goal), _GOAL_CHARS)}"] if run.goal else []
        return page_of_lines(
            "run",
            f"Run {run.id}",
            f"{count(run.states, 'state')}, {run.time.date()}, "
            f"outcome {run.labels.outcome or UNKNOWN_OUTCOME}",
            [*goal, *_steps(moments)],
            [moment.citation for moment in moments],
            self.page,
        )


def _steps(moments: list[Moment]) -> Iterator[str]:
    states, sights = moments[0].trajectory.states, [moment.sight for moment in moments]
    moves = {move.state: move for move in read_moves(states, sights, settle(states, sights))}
    for moment, before in zip(moments, [None, *moments], strict=False):
        if before is None or before.sight.title != moment.sight.title:
            result = f'"{moment.title}"'
        else:
            is_same = before.sight.view.key == moment.sight.view.key
            result = "nothing changed" if is_same else "same page, changed"
        yield f"{moment.citation} {moment.action or ('then' if before else 'start')} → {result}"
        if moment.state.error:
            yield f"  error: {error_cause(moment.state.error)}"
        if move := moves.get(moment.index):
            yield from (f"  message: {m}" for m in dict.fromkeys(move.complaints + move.messages))
