"""A tracker's pages, and runs on it, made to order."""

from typing import Any

from sitelore import State

ORIGIN = "https://tracker.example"


def page(path: str, title: str, *nodes: str) -> State:
    head = [f"RootWebArea '{title} - Tracker'", "\t[1] main ''", f"\t\t[2] heading '{title}'"]
    return State("\n".join([*head, *(f"\t\t{node}" for node in nodes)]), ORIGIN + path)


def tickets(*subjects: str, message: str = "") -> State:
    links = (f"[{20 + n}] link {subject!r}" for n, subject in enumerate(subjects))
    alert = [f"[4] alert {message!r}"] * bool(message)
    return page("/tickets", "Tickets", *alert, "[3] link 'New ticket'", *links)


def form(
    subject: str = "",
    priority: str = "Normal",
    urgent: bool = False,
    note: str = "",
    alert: str = "",
) -> State:
    return page(
        "/tickets/new",
        "New ticket",
        *[f"[4] alert {alert!r}"] * bool(alert),
        f"[10] textbox 'Subject' value={subject!r}",
        f"[11] combobox 'Priority' value={priority!r}",
        *(f"\t[{30 + n}] option {name!r}" for n, name in enumerate(("Low", "Normal", "High"))),
        f"[12] checkbox 'Page the team', checked='{str(urgent).lower()}'",
        f"[13] textbox 'Note' value={note!r}",
        "[14] button 'Create'",
    )


def run(id: str, goal: str, first: State, *steps: tuple[str, State], **fields: Any) -> dict:
    states = [
        {"url": state.url, "action": action, "accessibility_tree": state.text}
        for action, state in [(None, first), *steps]
    ]
    return {"id": id, "goal": goal, "outcome": "success", "states": states, **fields}


def goal(subject: str, priority: str) -> str:
    return f'Create the ticket "{subject}" with priority {priority}.'


def creation(id: str, subject: str, priority: str, hasty: bool = False, **fields: Any) -> dict:
    """If `hasty`, it first submits the empty form."""
    return run(
        id,
        goal(subject, priority),
        tickets("VPN drops"),
        ("click('3')", form()),
        *[("click('14')", form(alert="Subject cannot be blank"))] * hasty,
        (f"fill('10', {subject!r})", form(subject)),
        (f"select_option('11', {priority!r})", form(subject, priority)),
        ("click('14')", tickets("VPN drops", subject, message="The ticket was created")),
        **fields,
    )
