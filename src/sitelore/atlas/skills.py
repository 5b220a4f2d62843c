"""Cuts a workflow into skills, and finds the words of the goal that asked for each."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise

from sitelore.atlas.facts import Blank, Place, Skill, Stop, to_unit
from sitelore.atlas.goals import Phrases, errands
from sitelore.models.text import terms
from sitelore.page.actions import Action
from sitelore.store.records import Unit


def skill(stops: Sequence[Stop], values: Sequence[str]) -> Unit:
    """The steps with the goal's values left out, be they typed, clicked or in a title."""
    phrases = Phrases(*values)
    steps = []
    for stop in stops[:-1]:
        place, action = stop.place, (stop.action or Action("")).in_general()
        if stop.named is not None:
            action = Action(action.verb, action.role, "…", action.value)
        title = "*" if place.is_record else phrases.replace(place.title)
        steps.append((Place(phrases.replace(place.path), place.route, title), action))
    return to_unit(Skill(tuple(steps)))


def cut(
    goal: str, blanks: Sequence[Blank], stops: Sequence[Stop]
) -> Iterator[tuple[int, int, int]]:
    """Each skill's first and last stop, and where its words end in the goal, if it has any."""
    spans = errands(goal)
    wordings = [terms(goal[start:end]) for start, end in spans]
    ends = [index + 1 for index in range(len(stops) - 2) if _saves(stops, index, wordings)]
    skills = list(pairwise([0, *ends, len(stops) - 1]))

    def skill_for(span: tuple[int, int], words: list[str]) -> int:
        """The last that is the first to use one of its values, else the last with its verb."""
        own = (n for n, blank in enumerate(blanks) if span[0] <= blank.start < span[1])
        firsts = [next((i for i, s in enumerate(stops) if n in s.uses), 0) for n in own]
        verbs = [
            end - 1 for _, end in skills if words and words[0] in _terms_of(stops[end - 1])[:1]
        ]
        at = max([*firsts, *verbs[:1]], default=0)
        return sum(end <= at for _, end in skills)

    served = list(accumulate(map(skill_for, spans, wordings), max))
    asked = {number: end for number, (_, end) in zip(served, spans, strict=True)}
    if served:  # whatever the run did after that belongs to the goal's last words
        asked[len(skills) - 1] = asked.pop(served[-1])
    for number, (start, end) in enumerate(skills):
        yield start, end, asked.get(number, 0)


def _saves(stops: Sequence[Stop], index: int, wordings: list[list[str]]) -> bool:
    """Many a button saves with no sign of it. The goal may tell: "add a note, then pin it"."""
    stop, following = stops[index : index + 2]
    if stop.commits:
        return True
    if index and _is_entry(stops[index - 1]) and stop.action and stop.action.role == "button":
        return any(_is_named(following, words) for words in wordings[1:])
    is_named = any(_is_named(stop, words) for words in wordings[:-1])
    return is_named and not stop.leaves and not _is_entry(following)


def _is_named(stop: Stop, words: list[str]) -> bool:
    name = _terms_of(stop)
    return bool(name) and name[:1] == words[:1] and set(name) <= set(words)


def _is_entry(stop: Stop) -> bool:
    return stop.action is not None and stop.action.verb in ("fill", "select")


def _terms_of(stop: Stop) -> list[str]:
    return terms(stop.action.name) if stop.action and stop.action.verb == "click" else []
