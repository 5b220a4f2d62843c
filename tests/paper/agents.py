"""Small programs that take a coding agent's place, through the option `command`."""

import json
import shlex
import sys
import tempfile
from pathlib import Path
from typing import Any

from tests.commands import wait_until

OUTPUT = "memory_module_output.json"
_PRELUDE = "import json, os, signal, subprocess, sys, time\nfrom pathlib import Path\n"


def agent(*lines: str) -> str:
    """A command that runs these lines of Python. Its last argument is the prompt."""
    with tempfile.NamedTemporaryFile("w", suffix=".py", dir=Path.cwd(), delete=False) as script:
        script.write(_PRELUDE + "\n".join(lines))
    return shlex.join([sys.executable, "-S", script.name])


def span(run: str, first: int, last: int) -> dict[str, Any]:
    return {"trajectory_id": run, "start_state_index": first, "end_state_index": last}


def output(*spans: dict[str, Any], markdown: str = "It is on the form.") -> str:
    return json.dumps({"memory_markdown": markdown, "trajectory_spans": spans})


def writes_text(text: str) -> str:
    return f"Path({OUTPUT!r}).write_text({text!r})"


def writes(expression: str, *spans: dict[str, Any]) -> str:
    """A line that hands over the value of an expression as the Markdown."""
    result = f"{{'memory_markdown': {expression}, 'trajectory_spans': {list(spans)!r}}}"
    return f"Path({OUTPUT!r}).write_text(json.dumps({result}))"


def running_with(marker: str) -> list[int]:
    """The live processes that have this text in their command line."""
    found = []
    for entry in Path("/proc").glob("[0-9]*"):
        try:
            if marker.encode() in (entry / "cmdline").read_bytes():
                found.append(int(entry.name))
        except OSError:  # it has just ended
            continue
    return found


def wait_for_the_end_of(marker: str) -> None:
    wait_until(lambda: not running_with(marker))
