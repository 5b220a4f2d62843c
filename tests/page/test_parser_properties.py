"""Whatever the tree, its compact form loses no label, value, state or order."""

import json
import re
from itertools import count

from hypothesis import given, settings
from hypothesis import strategies as st

from sitelore.page import browsergym
from sitelore.page.actions import read_actions
from sitelore.page.read import read_page
from sitelore.page.text import text_of
from sitelore.page.tree import tidy

WRAPPERS = (
    *("generic", "group", "list", "listitem", "paragraph", "region", "dialog", "navigation"),
    *("table", "rowgroup", "row", "cell", "columnheader", "heading", "LabelText", "link"),
    *("button", "tablist", "tab", "menu", "menuitem", "combobox", "listbox", "option", "Novel"),
    *("textbox", "checkbox", "radio", "strong", "image"),
)
STATES = {
    "": "",
    ", required": "required",
    ", disabled=True": "disabled",
    ", checked='true'": "checked",
    ", expanded=True": "expanded",
}


def nodes(children):
    return st.tuples(
        st.sampled_from(WRAPPERS),
        st.booleans(),
        st.booleans(),
        st.sampled_from(list(STATES)),
        children,
    )


trees = st.recursive(
    nodes(st.just([])), lambda inner: nodes(st.lists(inner, max_size=4)), max_leaves=20
)


def write(node, depth, serial, names, values):
    """The node's lines. Each name and value is a word that no other contains."""
    role, has_name, has_value, state, children = node
    name = f"n{next(serial)}x" if has_name else ""
    names += [name] if name else []
    value = f"v{next(serial)}x" if has_value and role in ("textbox", "combobox") else ""
    values += [value] if value else []
    rest = f" value={value!r}{state}" if value else state
    yield f"{chr(9) * depth}[{next(serial)}] {role} {name!r}{rest}"
    for child in children:
        yield from write(child, depth + 1, serial, names, values)


@settings(max_examples=600)
@given(trees)
def test_every_label_and_value_survives(tree):
    names, values = [], []
    text = read_page(
        "\n".join(["RootWebArea 'A page'", *write(tree, 1, count(), names, values)])
    ).text
    assert [word for word in names + values if word not in text] == []


CONTROLS = (
    "link",
    "button",
    "textbox",
    "checkbox",
    "radio",
    "tab",
    "menuitem",
    "option",
    "heading",
)


@given(
    st.lists(st.tuples(st.sampled_from(CONTROLS), st.sampled_from(list(STATES))), min_size=1),
    st.sampled_from(("group", "listitem", "paragraph", "cell", "dialog", "LabelText")),
)
def test_controls_keep_their_order_and_their_states(controls, wrapper):
    lines = (f"\t\t{role} 'n{index}x'{state}" for index, (role, state) in enumerate(controls))
    text = read_page("\n".join(["RootWebArea 'A page'", f"\t{wrapper} ''", *lines])).text
    stretches = re.split(r"n\d+x", text)[1:]
    assert re.findall(r"n(\d+)x", text) == [str(index) for index in range(len(controls))]
    for (_, state), stretch in zip(controls, stretches, strict=True):
        assert STATES[state] in stretch


@given(st.text(), st.text())
def test_names_and_values_are_read_back_from_their_python_spelling(name, value):
    root = browsergym.parse(f"[a1] textbox {name!r} value={value!r}, required").root
    (node,) = root.children
    assert (node.name, node.value, node.states) == (tidy(name), tidy(value), ("required",))


fragments = st.sampled_from(
    [*"\t\n '\"\\[],=", "RootWebArea", "row", "cell", " value=", "\\u", "link"]
)


@given(st.lists(fragments | st.text(max_size=3)).map("".join), st.booleans())
def test_any_text_gives_a_page_of_single_lines(text, is_tree):
    page = read_page("RootWebArea ''\n" * is_tree + text)
    lines = [text_of(line) for section in page.sections for line in section.lines]
    assert all(len(line.splitlines()) == 1 and line.encode() for line in lines)


@given(
    st.text() | st.lists(st.sampled_from(["click", "(", ")", "'1'", ",", "\n", "```"])).map("".join)
)
def test_any_text_gives_an_action_on_one_line(text):
    actions = read_actions(text, {})
    assert actions
    assert all("\n" not in str(action) for action in actions)


def test_real_pages_lose_no_word(realsites):
    with (realsites / "trajectories.jsonl").open(encoding="utf-8") as file:
        texts = [json.loads(line)["states"][-1]["accessibility_tree"] for line in file]
    for text in texts:
        shown = re.sub(r"\W", "", read_page(text).text)
        pending = list(browsergym.parse(text).root.children)
        words = set()
        while pending:
            node = pending.pop()
            pending += node.children
            if node.role != "page" and not node.name.startswith("http"):
                words.update(re.findall(r"\w+", f"{node.name} {node.value}"))
        assert [word for word in words if word not in shown] == []
