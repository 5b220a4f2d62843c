"""Builds pages and runs of made-up sites. An element's id is its name."""

import re


def element_id(name):
    return re.sub(r"\W", "_", name)


def node(role, name, rest="", *children):
    inner = [f"\t{line}" for child in children for line in child.split("\n")]
    return "\n".join([f"[{element_id(name) or 0}] {role} {name!r}{rest}", *inner])


def link(name):
    return node("link", name)


def button(name):
    return node("button", name)


def text(words):
    return node("paragraph", "", "", f"StaticText {words!r}")


def field(name, value="", required=False):
    return node("textbox", name, f" value={value!r}" * bool(value) + ", required" * required)


def dropdown(name, *options):
    return node("combobox", name, f" value={options[0]!r}", *(node("option", o) for o in options))


def table(header, *rows):
    def row(role, cells):
        return node("row", "", "", *(node(role, cell) for cell in cells))

    return node("table", "", "", row("columnheader", header), *(row("cell", r) for r in rows))


def page(path, title, *content, host="tracker.example", menu=("Home", "Projects", "Sign out")):
    frame = node("navigation", "", "", *map(link, menu))
    main = node("main", "", "", node("heading", title.partition(" - ")[0]), *content)
    tree = node("RootWebArea", title, "", frame, main)
    return {"url": f"https://{host}{path}", "accessibility_tree": tree}


def click(name):
    return f"click({element_id(name)!r})"


def fill(name, value):
    return f"fill({element_id(name)!r}, {value!r})"


def run(run_id, first, *steps, **labels):
    """Each step is an action and the page after it, with the action's error if it had one."""
    later = [
        state | {"action": action, "action_error": "".join(error)}
        for action, state, *error in steps
    ]
    return {"id": run_id, "states": [first, *later], **labels}


def of_kind(pack, kind):
    return [item for item in pack.items if item.kind == kind]
