"""What an action's error says happened. The words are those of browser tools, not of sites."""

import re
from enum import Enum, auto

from sitelore.page.actions import MISSING_ELEMENT, UNREADABLE, Actions, clip
from sitelore.page.tree import tidy

_ELEMENT_ID = re.compile(r' with bid "[^"]*"')
_MARKUP = re.compile(r"<(\w++)[^<>]*>(?:([^<>]*)</\1>)?")
_RETRY_NOISE = re.compile(r"(?:retrying|waiting \d+ ?ms|attempt #|Call log|=====)")
_MALFORMED = re.compile(r"(?:Name|Syntax|Type|Value)Error\b")
_CRASH = re.compile(r"(?:ZeroDivision|Key|Index|Attribute)Error\b")
_STALE = re.compile(
    r"not find element|not found in the current|index \d+ (?:does not exist|not available)"
    r"|no such element|stale element|strict mode violation",
    re.IGNORECASE,
)
_BLOCKED = re.compile(
    r"intercepts pointer|[Ee]lement is (?:not|outside)|did not find some options|not clickable"
)
_UNDER_WAY = re.compile(r"Timeout.*(?:performing \w+ action|action done|navigat|\.press\()")


class Fault(Enum):
    NONE = auto()
    SLIP = auto()  # the agent's: a stale id or a malformed call, which never reached the page
    BLOCKED = auto()  # the page would not take the action
    HARMLESS = auto()  # the tool's: it tired of waiting for what came next, or broke down
    UNKNOWN = auto()


def fault_of(actions: Actions, error: str | None) -> Fault:
    if not error or not actions:
        return Fault.NONE
    cause = error_cause(error)
    if _STALE.search(cause):
        return Fault.SLIP if len(actions) == 1 else Fault.UNKNOWN  # the first may have run
    if _MALFORMED.match(cause) or actions[-1].verb == UNREADABLE:
        return Fault.SLIP
    if _BLOCKED.search(cause):
        return Fault.BLOCKED if len(actions) == 1 else Fault.UNKNOWN
    if _UNDER_WAY.search(cause) or _CRASH.match(cause):
        return Fault.HARMLESS
    return Fault.SLIP if actions[0].role == MISSING_ELEMENT else Fault.UNKNOWN


def is_stale(error: str | None) -> bool:
    """Whether the element was no longer there."""
    return bool(error and _STALE.search(error_cause(error)))


def error_cause(error: str) -> str:
    """An error's first line, and the last line of its log, which is where the cause stands."""
    lines = [tidy(line[:2000]).lstrip("- ") for line in error.splitlines()]
    lines = [line for line in lines if line and not _RETRY_NOISE.match(line)] or ["an error"]
    ends = (_MARKUP.sub(r"<\1> \2", line) for line in dict.fromkeys((lines[0], lines[-1])))
    return " … ".join(clip(tidy(_ELEMENT_ID.sub("", line)), 160) for line in ends)
