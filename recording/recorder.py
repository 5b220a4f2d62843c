"""Play a task in the browser and keep what was seen."""

import difflib
import json
import re
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from playwright.sync_api import BrowserContext

from recording import axtree
from recording.apps.site import Site
from recording.browser import Observation, Tab
from recording.script import Step, Task

_TEXT_ROLES = ("textbox", "searchbox", "combobox", "spinbutton", "Date")
_CLICKABLE_ROLES = ("link", "button", "checkbox", "radio", "menuitem", "tab", "option", "combobox")
_ROLES_BY_VERB = {
    "fill": _TEXT_ROLES,
    "press": _TEXT_ROLES,
    "select_option": ("combobox", "listbox"),
}
_THOUGHTS = {
    "click": "I will click {element}.",
    "hover": "I will hover over {element}.",
    "fill": "I will type {argument!r} into {element}.",
    "press": "I will press {argument} in {element}.",
    "select_option": "I will choose {argument!r} in {element}.",
    "goto": "I will open {argument} directly.",
    "go_back": "This is not the page I need, so I will go back.",
    "send_msg_to_user": "I will report back to the user.",
}


class ScriptError(Exception):
    """A step does not fit the page that it met."""


@dataclass
class Take:
    """One recording of a task, with its screenshots at full size."""

    trajectory: dict[str, Any]
    screenshots: list[bytes]

    def add(self, seen: Observation, action: str | None = None, error: str | None = None) -> None:
        self.trajectory["states"].append(
            {
                "state_index": len(self.screenshots),
                "url": seen.url,
                "action": action,
                "thought": None,
                "accessibility_tree": axtree.render(seen.nodes),
                "screenshot": None,
                "action_error": error,
            }
        )
        self.screenshots.append(seen.jpeg)

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        for index, jpeg in enumerate(self.screenshots):
            (folder / f"{index}.jpg").write_bytes(jpeg)
        (folder / "trajectory.json").write_text(json.dumps(self.trajectory), encoding="utf-8")

    @classmethod
    def load(cls, folder: Path) -> "Take":
        trajectory = json.loads((folder / "trajectory.json").read_bytes())
        count = len(trajectory["states"])
        return cls(trajectory, [(folder / f"{index}.jpg").read_bytes() for index in range(count)])


class Recorder:
    def __init__(self, site: Site, browser: BrowserContext) -> None:
        self._site = site
        self._browser = browser
        self._cookies: dict[str, Any] = {}

    def record(self, task: Task) -> Take:
        self._become(task.user)
        take = Take(self._header(task), [])
        with self._browser.new_page() as page:
            tab = Tab(page)
            page.goto(self._site.origin + task.start_path)
            seen = tab.observe()
            take.add(seen)
            for number, step in enumerate(task.steps, start=1):
                element = _find(step, seen, tab)
                arguments = self._arguments(step, element)
                take.trajectory["states"][-1]["thought"] = _thought(step, element)
                error = tab.act(step.verb, *arguments)
                if error and not step.may_raise:
                    raise ScriptError(f"step {number} on {step.target!r} raised {error}")
                seen = tab.observe()
                take.add(seen, f"{step.verb}({', '.join(map(repr, arguments))})", error)
        return take

    def _header(self, task: Task) -> dict[str, Any]:
        return {
            "id": task.id,
            "domain": "web",
            "environment": self._site.name,
            "goal": task.goal,
            "outcome": task.outcome,
            "start_url": self._site.origin + task.start_path,
            "time": datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
            "states": [],
        }

    def _arguments(self, step: Step, element: axtree.Node | None) -> tuple[str, ...]:
        if step.verb == "goto":
            return (self._site.origin + step.arguments[0],)
        return (element.bid, *step.arguments) if element and element.bid else step.arguments

    def _become(self, user: str) -> None:
        """Sign in off the record, so that no trajectory holds the password."""
        self._browser.clear_cookies()
        if user not in self._cookies:
            with self._browser.new_page() as page:
                self._site.sign_in(page, user)
            self._cookies[user] = self._browser.cookies()
        self._browser.add_cookies(self._cookies[user])


def _find(step: Step, seen: Observation, tab: Tab) -> axtree.Node | None:
    """Look the step's target up in the tree: an agent can act on nothing else."""
    if step.target is None:
        return None
    nodes = {node.bid: node for node in seen.nodes if node.bid}
    if step.target.startswith("$"):
        matches = [nodes[bid] for bid in tab.bids_matching(step.target[1:]) if bid in nodes]
    else:
        roles: tuple[str, ...] = _ROLES_BY_VERB.get(step.verb, _CLICKABLE_ROLES)
        name = step.target
        if qualified := re.fullmatch(r"(\w+):(\S.*)", name):
            roles, name = (qualified[1],), qualified[2]
        fitting = [node for node in nodes.values() if node.role in roles]
        matches = [node for node in fitting if _label(node) == name]
        matches += [node for node in fitting if _label(node).startswith(name)]
    if not matches:
        labels = {f"{node.role}:{_label(node)}" for node in nodes.values()}
        closest = difflib.get_close_matches(step.target, labels, n=4, cutoff=0.3)
        raise ScriptError(f"no {step.target!r} to {step.verb} on {seen.url}; closest: {closest}")
    return matches[0]


def _label(node: axtree.Node) -> str:
    return " ".join(node.name.removesuffix("*").split())


def _thought(step: Step, element: axtree.Node | None) -> str:
    described = ""
    if element:
        label = _label(element)[:60]
        described = f"the {label!r} {element.role}" if label else f"element {element.bid}"
    argument = step.arguments[0] if step.arguments else ""
    return step.thought or _THOUGHTS[step.verb].format(element=described, argument=argument)
