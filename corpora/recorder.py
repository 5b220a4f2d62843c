"""Play a task in the browser, under sitelore's own recorder."""

import difflib
import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

from playwright.sync_api import BrowserContext, Error, Page

from corpora.apps.site import Site
from corpora.script import Step, Task
from sitelore import State, Trajectory
from sitelore.formats.sources import find_screenshot
from sitelore.page.read import parse_tree
from sitelore.page.tree import Node
from sitelore.recording import record
from sitelore.recording.pages import Recording
from sitelore.recording.tabs import ATTRIBUTE

_BLOCKED_TIMEOUT_MS = 2_000
_TEXT_ROLES = ("textbox", "searchbox", "combobox", "spinbutton", "date")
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

    @classmethod
    def of(cls, run: Trajectory, environment: str) -> "Take":
        states = [
            {
                "state_index": index,
                "url": state.url,
                "action": state.action,
                "thought": state.thought,
                "accessibility_tree": state.text,
                "screenshot": None,
                "action_error": state.error,
            }
            for index, state in enumerate(run.states)
        ]
        header = {"id": run.id, "domain": "web", "environment": environment, **run.to_dict()}
        images = [find_screenshot(state.screenshot or "", None) for state in run.states]
        if not all(isinstance(image, bytes) for image in images):
            raise ScriptError("a screenshot could not be taken")
        return cls(header | {"states": states}, cast(list[bytes], images))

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
        with self._browser.new_page() as page:
            page.goto(self._site.origin + task.start_path)
            with record(page, task.goal, None, id=task.id, outcome=task.outcome) as run:
                for number, step in enumerate(task.steps, start=1):
                    try:
                        self._play(step, page, run)
                    except Error as error:
                        if not step.may_raise:
                            where = f"step {number} on {step.target!r}"
                            raise ScriptError(f"{where} raised {error.message}") from None
        return Take.of(run.trajectory, self._site.name)

    def _play(self, step: Step, page: Page, run: Recording) -> None:
        """As in BrowserGym, nobody answers a native `confirm()`, so Playwright dismisses it."""
        element = _find(step, run.observe(), page) if step.target else None
        run.think(_thought(step, element))
        if element:
            timeout = _BLOCKED_TIMEOUT_MS if step.may_raise else None
            getattr(run.locator(element[0]), step.verb)(*step.arguments, timeout=timeout)
        elif step.verb == "goto":
            page.goto(self._site.origin + step.arguments[0])
        elif step.verb == "go_back":
            page.go_back()
        else:
            run.reply(*step.arguments)

    def _become(self, user: str) -> None:
        """Sign in off the record, so that no trajectory holds the password."""
        self._browser.clear_cookies()
        if user not in self._cookies:
            with self._browser.new_page() as page:
                self._site.sign_in(page, user)
            self._cookies[user] = self._browser.cookies()
        self._browser.add_cookies(self._cookies[user])


def _find(step: Step, seen: State, page: Page) -> tuple[str, Node]:
    """Look the step's target up in the tree: an agent can act on nothing else."""
    target, nodes = step.target or "", parse_tree(seen.text).elements
    if target.startswith("$"):
        ids = page.locator(target[1:]).evaluate_all(
            "(elements, name) => elements.map(element => element.getAttribute(name))", ATTRIBUTE
        )
        matches = [each for each in ids if each in nodes]
    else:
        roles: tuple[str, ...] = _ROLES_BY_VERB.get(step.verb, _CLICKABLE_ROLES)
        name = target
        if qualified := re.fullmatch(r"(\w+):(\S.*)", name):
            roles, name = (qualified[1],), qualified[2]
        labels = {each: _label(node) for each, node in nodes.items() if node.role in roles}
        matches = [each for each, label in labels.items() if label == name]
        matches += [each for each, label in labels.items() if label.startswith(name)]
    if not matches:
        known = {f"{node.role}:{_label(node)}" for node in nodes.values()}
        closest = difflib.get_close_matches(target, known, n=4, cutoff=0.3)
        raise ScriptError(f"no {target!r} to {step.verb} on {seen.url}; closest: {closest}")
    return matches[0], nodes[matches[0]]


def _label(node: Node) -> str:
    return node.name.removesuffix("*").strip()


def _thought(step: Step, element: tuple[str, Node] | None) -> str:
    described = ""
    if element:
        label = _label(element[1])[:60]
        described = f"the {label!r} {element[1].role}" if label else f"element {element[0]}"
    argument = step.arguments[0] if step.arguments else ""
    return step.thought or _THOUGHTS[step.verb].format(element=described, argument=argument)
