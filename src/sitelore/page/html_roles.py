"""The roles of HTML elements, for snapshots that give tags in their place."""

_TAGS = {
    **dict.fromkeys(("h1", "h2", "h3", "h4", "h5", "h6"), "heading"),
    **dict.fromkeys(("button", "summary"), "button"),
    **{tag: tag for tag in ("dialog", "form", "label", "main", "option", "table")},
    "a": "link",
    "img": "image",
    "li": "listitem",
    "nav": "navigation",
    "select": "combobox",
    "svg": "image",
    "td": "cell",
    "textarea": "textbox",
    "th": "columnheader",
    "tr": "row",
}
_INPUT_TYPES = {
    **dict.fromkeys(("button", "submit", "reset", "image", "file"), "button"),
    **{kind: kind for kind in ("checkbox", "radio", "date")},
    "number": "spinbutton",
    "range": "slider",
    "search": "searchbox",
}


def role_of(tag: str, input_type: str = "") -> str:
    if tag.lower() == "input":
        return _INPUT_TYPES.get(input_type.lower(), "textbox")
    return _TAGS.get(tag.lower(), "generic")
