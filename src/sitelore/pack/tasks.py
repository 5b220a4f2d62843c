"""Which runs had one task, though they named other values or took other steps.

In doubt, two goals stay apart: a reader can join them, but cannot find one under another's heading.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, pairwise

from sitelore.atlas.facts import Workflow
from sitelore.atlas.goals import FILLER, Token, is_name, tokens
from sitelore.page.actions import clip

_OPENING = 3  # words, which say what is to be done to what
_SENTENCE = 5  # words; after fewer, a full stop has not ended the request
_ALIKE = 0.6  # the share of their words that two requests have in common
_RIVALS = 32  # tasks with one opening that a goal is compared with: keeps the time linear
_GOAL_CHARS = 400

Wording = tuple[str, ...]


def task_numbers(workflows: Sequence[Workflow]) -> list[int]:
    """Workflows share a number if their goals are worded alike, or they save by the same steps."""
    wordings = [_wording(workflow) for workflow in workflows]
    leaders = dict(_leaders(wordings))
    parents = list(range(len(workflows)))

    def root(number: int) -> int:
        while parents[number] != number:
            parents[number] = parents[parents[number]]
            number = parents[number]
        return number

    firsts: dict[Wording | int, int] = {}
    for number, (workflow, wording) in enumerate(zip(workflows, wordings, strict=True)):
        signs: list[Wording | int] = [leaders[wording]] if wording else []
        if not wording or any(stop.commits for stop in workflow.stops):
            signs.append(workflow.route)
        for sign in signs:
            parents[root(number)] = root(firsts.setdefault(sign, number))
    return [root(number) for number in range(len(workflows))]


def stretches(goal: str, others: Iterable[str], chars: int) -> list[str]:
    """Its start in pieces: in turn, what most of the others say too, and what they do not."""
    rivals = sorted(set(others) - {goal})[:_RIVALS]
    having = Counter(word for each in rivals for word in {t.folded for t in _tokens(each)})
    cuts = [0]
    for is_own, group in groupby(_tokens(goal), lambda t: 2 * having[t.folded] < len(rivals)):
        if is_own and (words := [word for word in group if not word.is_mark]):
            cuts += words[0].outer[0], words[-1].outer[1]
    shown = clip(goal, chars)
    return [shown[start:end] for start, end in pairwise([*cuts, len(shown)]) if start < len(shown)]


def _tokens(goal: str) -> list[Token]:
    return tokens(goal[:_GOAL_CHARS])


def _leaders(wordings: Iterable[Wording]) -> Iterator[tuple[Wording, Wording]]:
    """Each is compared with the first of a task, and never along a chain of lookalikes."""
    for _, alike in groupby(sorted(set(wordings)), lambda wording: wording[:_OPENING]):
        leaders: list[Wording] = []
        for wording in alike:
            best = max(leaders[-_RIVALS:], key=lambda each: _share(each, wording), default=None)
            if best is None or _share(best, wording) < _ALIKE:
                leaders.append(best := wording)
            yield wording, best


def _share(one: Wording, other: Wording) -> float:
    return 2 * len(set(one) & set(other)) / (len(set(one)) + len(set(other)))


def _wording(workflow: Workflow) -> Wording:
    """The first sentence, without its values. What follows is often the form of the reply."""
    words: list[Token] = []
    for token in _tokens(workflow.goal):
        if token.is_mark and token.text in ".?!。" and len(words) >= _SENTENCE:
            break
        is_blank = any(blank.start <= token.start < blank.end for blank in workflow.blanks)
        is_value = is_blank or token.is_quoted or is_name(token.folded)
        if not (is_value or token.is_mark or token.folded in FILLER):
            words.append(token)
    # Of a short goal, a word with a capital may be all that it is about: Open Settings.
    plain = [*words[:1], *(word for word in words[1:] if not is_name(word.text))]
    return tuple(word.folded for word in (plain if len(plain) > _OPENING else words))
