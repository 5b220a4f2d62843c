from sitelore import Trajectory
from sitelore.page.actions import read_actions
from sitelore.page.read import read_page


def steps_of(run: Trajectory) -> list[str]:
    """Each action in words, with its element looked up on the page before it."""
    return [
        str(action)
        for before, state in zip(run.states, run.states[1:], strict=False)
        for action in read_actions(state.action or "", read_page(before.text).elements)
    ]
