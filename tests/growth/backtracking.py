"""Counts the steps of a regular expression, and writes the texts that are hardest on it.

`re` does not tell its work, so this walks its parse tree as its engine does. Counts such as {6,200}
are scaled down, so that short texts show how the work grows.
"""

import re
from collections.abc import Iterator
from re import _compiler, _parser

_CHARACTERS = {"LITERAL", "NOT_LITERAL", "ANY", "IN"}
_REPEATS = {"MAX_REPEAT", "MIN_REPEAT", "POSSESSIVE_REPEAT"}
_ALPHABET = "a 1\n\t-_.A/:'\"\\=[]()<>{},*#&é中|`"
_LARGEST_COUNT = 4
_TOO_MANY = 1_000_000


class Model:
    def __init__(self, pattern: re.Pattern[str]) -> None:
        self._nodes = _read(_parser.parse(pattern.pattern, pattern.flags), pattern.flags)

    def run(self, method: str, text: str) -> tuple[int, list[tuple[int, int]]]:
        """The steps, and the spans found. Any method but `match` and `fullmatch` finds all."""
        self._text, self._steps, self._groups = text, 0, {}
        start, spans = 0, []
        while start <= (0 if method.endswith("match") else len(text)):
            ends = self._ends(self._nodes, 0, start)
            end = next((e for e in ends if method != "fullmatch" or e == len(text)), None)
            spans += [(start, end)] * (end is not None)
            start = max(start + 1, end or 0)
        return self._steps, spans

    def hard_texts(self) -> set[tuple[str, str]]:
        """Each an opening and a part to repeat: what a repeat takes, or all that leads up to it."""
        repeats: list[tuple[str, list[str]]] = []
        whole = _example(self._nodes, "", repeats)
        texts = set()
        for opening, (taken, *others) in repeats:
            parts = [taken, *others, whole[len(opening) :], *(taken + c for c in " -.1\n")]
            parts += (b[len(opening) :] + c[0] for b, c in repeats if b.startswith(opening))
            texts |= {("", opening), ("", opening + taken), *((opening, part) for part in parts)}
        return {(opening, part) for opening, part in texts if part}

    def _ends(self, nodes: list, index: int, at: int) -> Iterator[int]:
        """Where the nodes from this index on can end, in the order in which the engine tries."""
        self._steps += 1
        if self._steps > _TOO_MANY:
            raise OverflowError("the work is exponential")
        if index == len(nodes):
            yield at
        else:
            for end in self._ends_of(nodes[index], at):
                yield from self._ends(nodes, index + 1, end)

    def _ends_of(self, node: tuple, at: int) -> Iterator[int]:
        match node:
            case "test", test, _:
                if found := test.match(self._text, at):
                    yield found.end()
            case "BRANCH", choices:
                for choice in choices:
                    yield from self._ends(choice, 0, at)
            case "SUBPATTERN", inner, group:
                for end in self._ends(inner, 0, at):
                    self._groups[group] = self._text[at:end]
                    yield end
            case "ATOMIC_GROUP", inner:
                if (end := next(self._ends(inner, 0, at), None)) is not None:
                    yield end
            case ("ASSERT" | "ASSERT_NOT") as kind, inner, behind:
                ends = self._ends(inner, 0, at - behind) if at >= behind else iter(())
                if (next(ends, None) is not None) == (kind == "ASSERT"):
                    yield at
            case "GROUPREF", group:
                if group in self._groups and self._text.startswith(self._groups[group], at):
                    yield at + len(self._groups[group])
            case "repeat", inner, least, most, is_lazy:
                if is_lazy and least <= 0:
                    yield at
                for end in self._ends(inner, 0, at) if most else ():
                    if end > at or least > 0:
                        yield from self._ends_of(
                            ("repeat", inner, least - 1, most - 1, is_lazy), end
                        )
                if not is_lazy and least <= 0:
                    yield at
            case _:
                raise NotImplementedError(node[0])


def _read(parsed: _parser.SubPattern, flags: int) -> list[tuple]:
    nodes = []
    for operation, given in parsed:
        kind = operation.name
        if kind in (*_CHARACTERS, "AT", "FAILURE"):
            alone = _parser.SubPattern(_parser.State(), [(operation, given)])
            test = _compiler.compile(alone, flags)
            members = given if kind == "IN" else [(operation, given)]
            named = (a[0] if o.name == "RANGE" else a for o, a in members)
            own = "".join(chr(code) for code in named if type(code) is int)
            node = "test", test, [c for c in dict.fromkeys(_ALPHABET + own) if test.fullmatch(c)]
        elif kind in _REPEATS:
            least, most = (
                n if n is _parser.MAXREPEAT else min(n, _LARGEST_COUNT) for n in given[:2]
            )
            node = "repeat", _read(given[2], flags), least, most, kind == "MIN_REPEAT"
            node = ("ATOMIC_GROUP", [node]) if kind == "POSSESSIVE_REPEAT" else node
        elif kind == "BRANCH":
            node = kind, [_read(choice, flags) for choice in given[1]]
        elif kind == "SUBPATTERN":
            node = kind, _read(given[3], (flags | given[1]) & ~given[2]), given[0]
        elif kind.startswith("ASSERT"):
            node = kind, _read(given[1], flags), given[1].getwidth()[0] * (given[0] < 0)
        else:
            node = kind, _read(given, flags) if kind == "ATOMIC_GROUP" else given
        nodes.append(node)
    return nodes


def _example(nodes: list[tuple], text: str, repeats: list[tuple[str, list[str]]]) -> str:
    """Goes on with a text that matches, and notes each endless repeat with what it takes."""
    for node in nodes:
        match node:
            case "test", _, characters:
                text += "".join(characters[:1])
            case "BRANCH", choices:
                text, *_ = [_example(choice, text, repeats) for choice in choices]
            case "SUBPATTERN" | "ATOMIC_GROUP", inner, *_:
                text = _example(inner, text, repeats)
            case ("ASSERT" | "ASSERT_NOT") as kind, inner, behind:
                longer = _example(inner, text, repeats)
                text = longer if behind and kind == "ASSERT" else text
            case "repeat", inner, least, most, _:
                taken = _example(inner, text, repeats)[len(text) :]
                if most > _LARGEST_COUNT:
                    repeats.append(
                        (text, [taken, *(inner[0][2][:6] if inner[0][0] == "test" else ())])
                    )
                text += taken * max(least, 1)
    return text
