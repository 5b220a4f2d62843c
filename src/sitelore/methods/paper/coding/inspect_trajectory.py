"""Shows one trajectory: an overview, some states in full, or the lines that match a pattern."""

# This file is copied into the agent's folder, so it uses the standard library alone.

import argparse
import json
import re
import signal
from collections.abc import Iterator
from pathlib import Path
from typing import Any

TRAJECTORIES = Path(__file__).absolute().parents[1] / "trajectories"
TREE_CHARS = 12_000
MATCHES_A_STATE = 8
MATCH_CHARS = 240
# Each field's label, and its length in an overview.
FIELDS = {
    "url": ("URL", 220),
    "thoughts": ("Thought", 240),
    "annotated_action": ("Reached by", 320),
}


def overview(run: dict[str, Any]) -> Iterator[str]:
    for state in run["states"]:
        yield from fields(run, state, brief=True)


def in_full(run: dict[str, Any], first: int, last: int) -> Iterator[str]:
    for state in run["states"][first : last + 1]:
        yield from fields(run, state, brief=False)
        tree, half = state["text"], TREE_CHARS // 2
        if len(tree) > TREE_CHARS:
            gap = f"[{len(tree) - TREE_CHARS} characters left out; --match searches them too]"
            tree = f"{tree[:half]}\n{gap}\n{tree[-half:]}"
        yield f"Accessibility tree:\n{tree}"


def matches(run: dict[str, Any], pattern: re.Pattern[str]) -> Iterator[str]:
    found = False
    for state in run["states"]:
        lines = [
            f"{label}: {state[key]}"
            for key, (label, _) in FIELDS.items()
            if state[key] and pattern.search(state[key])
        ]
        tree = (line.strip() for line in state["text"].split("\n"))
        lines += [shortened(line, MATCH_CHARS) for line in tree if pattern.search(line)]
        if lines:
            found = True
            yield f"\nState {state['state_index']}"
            yield from lines[:MATCHES_A_STATE]
            if len(lines) > MATCHES_A_STATE:
                yield f"[{len(lines) - MATCHES_A_STATE} more lines match]"
    if not found:
        yield "\nNothing matches."


def fields(run: dict[str, Any], state: dict[str, Any], brief: bool) -> Iterator[str]:
    yield f"\nState {state['state_index']} (step {state['step']})"
    for key, (label, limit) in FIELDS.items():
        if state[key]:
            yield f"{label}: {shortened(state[key], limit) if brief else state[key]}"
    if state["screenshot"]:
        yield f"Screenshot: trajectories/{run['id']}/{state['screenshot']}"


def shortened(text: str, limit: int) -> str:
    text = " ".join(text.split())
    return text if len(text) <= limit else text[: limit - 3] + "..."


def span(text: str) -> tuple[int, int]:
    first, last = text.split(":")
    return int(first), int(last)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("id", help="a folder's name in trajectories/")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--state", type=int, metavar="N", help="one state, counted from 0")
    mode.add_argument("--span", type=span, metavar="A:B", help="states A to B, both included")
    mode.add_argument("--match", metavar="REGEX", help="lines that match, in any case")
    asked = parser.parse_args()
    try:
        run = json.loads((TRAJECTORIES / asked.id / "trajectory.json").read_bytes())
    except (OSError, ValueError):
        parser.error(f"there is no trajectory {asked.id}; `ls trajectories/` lists them")
    count = len(run["states"])
    if asked.match is not None:
        try:
            lines = matches(run, re.compile(asked.match, re.IGNORECASE))
        except re.error as error:
            parser.error(f"the pattern is not a regular expression ({error})")
    elif asked.span or asked.state is not None:
        first, last = asked.span or (asked.state, asked.state)
        if not 0 <= first <= last < count:
            parser.error(f"the states of {asked.id} run from 0 to {count - 1}")
        lines = in_full(run, first, last)
    else:
        lines = overview(run)
    print(f"Trajectory {run['id']}, {count} states, outcome: {run['outcome']}")
    print(f"Goal: {run['goal']}\nStart URL: {run['start_url']}", *lines, sep="\n")


if __name__ == "__main__":
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # `| head` is no error
    main()
