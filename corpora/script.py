"""The vocabulary that tasks are written in.

A step names its target as a reader of the page would: `"Save"`, or `"button:Save"` to insist on a
role. A target that starts with `$` is a Playwright selector, for controls without a usable name.
"""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal


@dataclass(frozen=True)
class Step:
    """A BrowserGym call whose element id is looked up when the page is there."""

    verb: str
    target: str | None = None
    arguments: tuple[str, ...] = ()
    thought: str | None = None
    may_raise: bool = False

    def because(self, thought: str) -> "Step":
        return replace(self, thought=thought)

    def blocked(self) -> "Step":
        """Expect a Playwright error. On any other step an error means that the script is wrong."""
        return replace(self, may_raise=True)


@dataclass(frozen=True)
class Task:
    goal: str
    start_path: str
    steps: tuple[Step, ...]
    outcome: Literal["success", "failure"]
    user: str

    @property
    def id(self) -> str:
        """Stable across recordings, so that the questions' `sources` stay valid."""
        identity = "\n".join((self.goal, self.start_path, self.outcome, self.user))
        return hashlib.sha256(identity.encode()).hexdigest()[:8]


def success(goal: str, start_path: str, *steps: Step, user: str = "maintainer") -> Task:
    return Task(goal, start_path, steps, "success", user)


def failure(goal: str, start_path: str, *steps: Step, user: str = "maintainer") -> Task:
    return Task(goal, start_path, steps, "failure", user)


def click(target: str) -> Step:
    return Step("click", target)


def clicks(*targets: str) -> list[Step]:
    return [click(target) for target in targets]


def hover(target: str) -> Step:
    return Step("hover", target)


def fill(target: str, text: str) -> Step:
    return Step("fill", target, (text,))


def fills(texts: Mapping[str, str]) -> list[Step]:
    return [fill(target, text) for target, text in texts.items()]


def select(target: str, option: str) -> Step:
    return Step("select_option", target, (option,))


def press(target: str, key: str) -> Step:
    return Step("press", target, (key,))


def goto(path: str) -> Step:
    return Step("goto", arguments=(path,))


def go_back() -> Step:
    return Step("go_back")


def say(message: str) -> Step:
    return Step("send_msg_to_user", arguments=(message,))
