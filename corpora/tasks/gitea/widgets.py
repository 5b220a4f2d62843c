"""Gitea's recurring controls, many of which have no usable accessible name."""

from corpora.script import Step, click

API = "/shop/orders-api"
CLIENT = "/shop/web-client"
EDITOR = "$textarea.markdown-text-editor"


def named(field: str) -> str:
    return f"$.page-content [name='{field}'], .modal [name='{field}']"


def browse_to(repository: str) -> list[Step]:
    """The way from the dashboard."""
    return [click("Explore"), click(f"$.flex-item-title a[href='{repository}']")]


def tab(name: str) -> Step:
    return click(f"$.secondary-nav overflow-menu a:has-text('{name}')")


def menu(label: str) -> Step:
    any_menu = ".page-content .ui.dropdown"
    own_text, child_text = f":text-is('{label}')", f":has(> :not(.menu):has-text('{label}'))"
    return click(f"${any_menu}{own_text}, {any_menu}{child_text}")


def dropdown(field: str) -> Step:
    widget = f".ui.dropdown:has([name='{field}'])"
    return click(f"${widget}, {widget} input.search")


def item(text: str) -> Step:
    return click(f"$.dropdown .menu .item:has-text('{text}')")


def pick(label: str, text: str) -> list[Step]:
    return [menu(label), item(text)]


def sidebar(section: str) -> Step:
    return click(f"$.issue-content-right .ui.dropdown strong:has-text('{section}')")


def user_menu(text: str) -> list[Step]:
    return [click("$#navbar .ui.dropdown:has(.user-menu)"), item(text)]


def confirm() -> Step:
    return click("$.modal.active button:is(.ok, .approve, .red, .primary):not(.cancel)")


def create_menu(kind: str) -> list[Step]:
    return [click("$#navbar .ui.dropdown:has(a[href='/repo/create'])"), item(f"New {kind}")]


def side_menu(name: str) -> Step:
    return click(f"$.flex-container-nav :is(a, summary):has-text('{name}')")
