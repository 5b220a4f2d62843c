"""Draws pitfalls, changes and workflows by seed, each with its raw evidence, for a reader to judge.

    python -m benchmarks.lessons CORPUS FOLDER [--seed N]

A lesson is drawn from the distinct ones, however many runs taught it. The evidence is taken from
the recorded states with none of the atlas's rules: calls, errors, addresses and lines of the trees.
"""

import argparse
import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from heapq import nsmallest
from pathlib import Path

from benchmarks.corpus import Corpus
from sitelore.atlas.changes import changes
from sitelore.atlas.facts import Pitfall, Sequel, from_unit
from sitelore.atlas.moves import Move
from sitelore.atlas.pitfalls import pitfalls
from sitelore.atlas.remedies import outcome_of
from sitelore.atlas.screens import see_all
from sitelore.atlas.turns import read_moves, settle
from sitelore.atlas.workflows import workflow
from sitelore.page.actions import clip
from sitelore.store.records import Unit
from sitelore.trajectory import State, Trajectory

DRAWN = {"pitfall": 50, "change": 50, "workflow": 30}
TESTS = {
    "pitfall": "It is true if the states bear out all that it says, and it is a trap of the site: "
    "not a slip of the agent, nor a harmless timeout. A trap need raise no error: a kept filter, a "
    "first page that could be taken for the whole list, a field that is reset. "
    '"What worked" must have reached what the '
    'failed action was after. "The run went on with" claims only that the step came next.',
    "change": "It is true if that action, and no other, had that effect. It need not list all.",
    "workflow": "It is true if each step ran, in that order, no step is missing that the later "
    "ones need, and it ends where it says. It leaves out failures, detours and the agent's own "
    "tools, and it need not have reached the goal.",
}
_KEY = (
    "The evidence opens with the state before the action. Each state gives the call that led to "
    "it, the element called, any error, and the title and address where they changed. "
    "`+` and `-` are lines of the tree that came and went. Of many, "
    "those that share most words with the lesson are shown. "
    "`=` are lines of the opening state whose words the lesson quotes."
)
# Boxes with no name keep their ids, or a tick that moves from one to another would not show.
_NOISE = re.compile(
    r"^\s*(?:\[\w+\] (?!\w+ ''.*checked=))?|, (?:clickable|visible|focused|url='[^']*')"
)
_NAME = re.compile(r"""\w+ (?P<quote>['"])(?P<name>.*?\w.*?)(?P=quote)""")
_QUOTED_LINES = 10
_WORDS = re.compile(r"\w+")


def lessons(run: Trajectory) -> Iterator[tuple[Unit, Move | None]]:
    sights = see_all(run.states)
    moves = read_moves(run.states, sights, settle(run.states, sights))
    yield from pitfalls(moves)
    yield from changes(moves)
    if any(not move.action.only_speaks for move in moves):
        yield workflow(run.goal, moves, sights[0])[0], None


def span(run: Trajectory, unit: Unit, move: Move | None) -> range:
    """The states that bear on a lesson."""
    if move is None:
        return range(len(run.states))
    start = max(n for n in range(1, move.state + 1) if run.states[n].action == move.source)
    end = move.state
    if unit.kind == Pitfall.kind():
        pitfall = from_unit(unit, Pitfall)
        end, remedy = end + 4 * (pitfall.sequel is Sequel.STUCK), list(pitfall.remedy)
        for later in move.later:
            # The same step may be taken several times before the one whose outcome is told.
            if (
                remedy
                and later.actions == remedy[0]
                and (remedy[1:] or outcome_of(later) == pitfall.then)
            ):
                end, remedy = later.state, remedy[1:]
    return range(start - 1, min(end + 1, len(run.states)))


def evidence(states: Sequence[State], shown: range, lesson: Unit, lines: int) -> Iterator[str]:
    words = set(_WORDS.findall(lesson.text.casefold()))
    for index in shown:
        state, before = states[index], states[index - 1] if index else State()
        call = clip(" ".join((state.action or "start").split()), 110)
        yield f"{index}. {call}{_called(state, before)}"
        if state.error:
            log = [line.strip() for line in state.error.strip().splitlines()]
            cause = next(
                (line for line in reversed(log) if not re.search("retry|waiting \\d", line)), ""
            )
            yield f"   error: {log[0][:24]} … {cause[-60:]}"
        if index == shown[0] or (_title(state), state.url) != (_title(before), before.url):
            yield f"   at {_title(state)} {_ends(state.url.split('/', 3)[-1], 80)}"
        if index == shown[0]:
            yield from (f"   = {_ends(line, 120)}" for line in _quoted(state, lesson))
            continue
        old, new = _lines(before), _lines(state)
        came, went = list(new - old), list(old - new)
        yield f"   {len(came)} lines came, {len(went)} went" if came or went else "   same tree"
        for sign, changed, room in (("+", came, lines), ("-", went, lines // 2)):
            best = sorted(changed, key=lambda x: -len(words & set(_WORDS.findall(x.casefold()))))
            if _title(state) != _title(before):
                room = min(room, 3) * (sign == "+")
            yield from (f"   {sign} {_ends(line, 120)}" for line in best[:room])


def _quoted(state: State, lesson: Unit) -> list[str]:
    """A kept filter stands on the page before the action, so no difference need show it."""
    if lesson.kind != Pitfall.kind():
        return []
    said = f" {' '.join(from_unit(lesson, Pitfall).messages)} "
    names = filter(None, map(_NAME.match, _lines(state)))
    return [found.string for found in names if f" {found['name'].strip()} " in said][:_QUOTED_LINES]


def _ends(line: str, limit: int) -> str:
    """An element's states stand at the end of its line."""
    return line if len(line) <= limit else f"{line[: limit - 30]}…{line[-30:]}"


def _called(state: State, before: State) -> str:
    element = re.search(r"""\(\s*(?:bid=)?['"](\w+)['"]""", state.action or "")
    found = element and re.search(rf"\[{element[1]}\] (.*(?:\n\s*StaticText.*)?)", before.text)
    return f" = {_ends(' '.join(_NOISE.sub('', found[1]).split()), 90)}" if found else ""


def _title(state: State) -> str:
    return _ends(_NOISE.sub("", state.text.partition("\n")[0]).removeprefix("RootWebArea "), 80)


def _lines(state: State) -> Counter[str]:
    bare = (_NOISE.sub("", line) for line in state.text.splitlines()[1:])
    return Counter(line for line in bare if not line.endswith(" ''"))


def draw(runs: Iterable[Trajectory], seed: int, folder: Path) -> None:
    def lot(key: int) -> bytes:
        return hashlib.sha256(f"{seed} {key}".encode()).digest()

    seen: dict[str, set[int]] = defaultdict(set)
    drawn: dict[str, dict[int, tuple[Trajectory, Unit, range]]] = defaultdict(dict)
    troubles: Counter[str] = Counter()
    for run in runs:
        for unit, move in lessons(run):
            if unit.key not in seen[unit.kind]:
                seen[unit.kind].add(unit.key)
                pool = drawn[unit.kind] | {unit.key: (run, unit, span(run, unit, move))}
                drawn[unit.kind] = {k: pool[k] for k in nsmallest(DRAWN[unit.kind], pool, key=lot)}
                if unit.kind == Pitfall.kind():
                    troubles[from_unit(unit, Pitfall).trouble.name.lower()] += 1
    folder.mkdir(parents=True, exist_ok=True)
    for kind, pool in drawn.items():
        text = [f"# {len(pool)} of {len(seen[kind])} {kind}s, seed {seed}", TESTS[kind], _KEY]
        for number, (run, unit, shown) in enumerate(pool.values(), 1):
            lines = {"pitfall": 4, "change": 8, "workflow": 0}[kind]
            text += [
                f"## {number}. Run {run.id} ({run.outcome})",
                "\n".join(
                    f"> {clip(line, 1500 if kind == 'workflow' else 300)}"
                    for line in unit.text.splitlines()
                ),
                "\n".join(evidence(run.states, shown, unit, lines)),
            ]
        (folder / f"{kind}s.md").write_text("\n\n".join(text) + "\n", encoding="utf-8")
        print(f"{len(seen[kind]):,} {kind}s")
    print(", ".join(f"{count} {trouble}" for trouble, count in troubles.most_common()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    runs = (source.trajectory for source in Corpus(options.corpus).sources())
    draw(runs, options.seed, options.folder)


if __name__ == "__main__":
    main()
