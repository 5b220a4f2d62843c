"""No regular expression in the source does more than linear work, on the texts hardest for it.

One that did would hold Python's lock all the while.
"""

import ast
import importlib
import re
import sys
from contextlib import suppress
from itertools import product
from pathlib import Path

import msgspec
import pytest

import sitelore
from tests.growth.backtracking import Model

METHODS = {"search", "findall", "finditer", "sub", "subn", "split", "match", "fullmatch"}

# None is ever given a long text of the kind that is hard on it.
BOUNDED = {
    "atlas.faults._UNDER_WAY": "an error's cause is clipped to two lines of 160 characters",
    "atlas.pitfalls._SWITCHED_OFF": "likewise",
    "formats.importers.webarena._RESULT": "the last 500 characters of a line",
    "page.address._IDENTIFIER": "the first 200 characters of a segment",
    "page.browser_use._OPTIONS": "the first 4,000 characters of an attribute",
    "search.question._ENGLISH": "lists are sought in a question's first 2,000 characters",
    "server.viewer.ask._ITEM": "an item closes its fence, so the first try matches",
}


@pytest.fixture(autouse=True)
def deep_stack():
    """The model recurses for each character that a repeat takes."""
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(4000)
    yield
    sys.setrecursionlimit(limit)


def patterns_in(value):
    if isinstance(value, re.Pattern):
        return [value]
    if isinstance(value, msgspec.Struct):
        return patterns_in(msgspec.structs.astuple(value))
    if isinstance(value, dict | tuple | list):
        members = value.values() if isinstance(value, dict) else value
        return [pattern for member in members for pattern in patterns_in(member)]
    is_ours = type(value).__module__.startswith("sitelore") and hasattr(value, "__dict__")
    return patterns_in(vars(value)) if is_ours else []


def uses():
    """Each pattern's name, the pattern and a method. One whose use is not plain is searched for."""
    root = Path(sitelore.__file__).parent
    for path in sorted(root.rglob("*.py")):
        if "import re\n" not in (source := path.read_text("utf-8")):
            continue
        place = ".".join(path.relative_to(root).with_suffix("").parts).removesuffix(".__init__")
        names = vars(importlib.import_module(f"sitelore.{place}"))
        methods = {}
        for node in ast.walk(ast.parse(source)):
            match node:
                case ast.Attribute(ast.Name(name), method) if method in METHODS:
                    methods.setdefault(name, set()).add(method)
                case ast.Call(ast.Attribute(ast.Name("re"), method), [text, *_]) if (
                    method in METHODS
                ):
                    with suppress(NameError):  # it is made of escaped text
                        made = re.compile(eval(ast.unparse(text), names))
                        yield f"{place}:{node.lineno}", made, method
        for name, value in names.items():
            if re.search(rf"^{name}\b", source, re.MULTILINE):
                for method in methods.get(name, ["search"]):
                    yield from ((f"{place}.{name}", each, method) for each in patterns_in(value))


def costly_text(pattern, method):
    """One on which the work gains more from the second size to the third than before."""
    model = Model(pattern)

    def grows(size):
        texts = (opening + part * size * times + end for times in (1, 2, 3))
        small, medium, large = (model.run(method, text)[0] for text in texts)
        return large - medium > 1.2 * (medium - small) + 10

    for (opening, part), end in product(sorted(model.hard_texts()), ("", "\0\n\0")):
        if grows(6) and grows(21):  # a short text may only be reaching a least length
            return opening, part, end
    return None


def test_every_pattern_is_linear():
    found = {each for each in uses() if isinstance(each[1].pattern, str)}
    costly = {name: text for name, *use in found if (text := costly_text(*use))}
    assert len(found) > 200
    assert costly.keys() == BOUNDED.keys(), "\n".join(map(str, costly.items()))


@pytest.mark.parametrize(
    ("costly", "mended", "text"),
    [
        (r"“[^”]+”", r"“[^“”]+”", "a “b” “c “d”"),
        (r"\w+=", r"\b\w++=", "a=b&cd=e f"),
        (r"(?m)^\s*(\d)\1", r"(?m)^[ ]*?(\d)\1", "\n 11\n12\n 33"),
        (r"(?=.*b)a|c$", r"(?<!b)(?>a+)|c$", "aab bac"),
    ],
)
def test_the_model_matches_as_re_does_and_tells_costly_from_cheap(costly, mended, text):
    for pattern, is_costly in ((re.compile(costly), True), (re.compile(mended), False)):
        assert Model(pattern).run("finditer", text)[1] == [m.span() for m in pattern.finditer(text)]
        assert bool(costly_text(pattern, "finditer")) == is_costly
