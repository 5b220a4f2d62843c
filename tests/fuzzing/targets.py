"""For each parser, a function that damages a sound input and reads it, in an empty folder.

It may raise `InvalidInput` only where reading one run may. Whatever is read must then be fit to
store, so it is taken as far as the entry that a store would write.
"""

import gzip
import io
import json
import shutil
import zipfile
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from random import Random

from sitelore.errors import InvalidInput
from sitelore.formats.files import read_paths
from sitelore.formats.importers import pickles
from sitelore.formats.importers.browser_tools import Browsing, nearby, read_reply
from sitelore.formats.redaction import Redaction, redact
from sitelore.formats.sources import Problem, Source
from sitelore.formats.uploads import read_uploads
from sitelore.memory.ingest import Arrival, prepare
from sitelore.page.actions import read_actions
from sitelore.page.address import path_pattern, title_pattern, topic
from sitelore.page.read import read_page
from sitelore.trajectory import State, Trajectory
from tests.fuzzing.mutations import mutate_bytes, mutate_text, mutate_value
from tests.importers import traces
from tests.runs import run

Target = Callable[[Random], None]

_NOW = datetime(2026, 1, 1, tzinfo=UTC)
_SCREENSHOT = "data:image/gif;base64,R0lGODlhAQABAAAAACwAAAAAAQABAAACAkQBADs="
_TRANSCRIPTS = sorted(traces.CASES.glob("0[1-4]*"))
_ACTIONS = (
    "I will save it.\n```python\nfill('10', 'Ada', name='Customer')\nclick('4')\n```",
    "select_option('11', ['a', 'b'])\ndrag_and_drop('10', '11')\nscroll(0, -200)",
)
_URLS = ("https://u:pw@shop.example:8/a/12/b;c?token=abc&next=%2Fx%3Fkey%3D1#!/d/3",)
_SECRETS = (
    "The password is 'hunter22'. Bearer abcdefghijklmnop1234 at /reset/abcdefghijklmnopqrs1234",
    "-----BEGIN RSA PRIVATE KEY-----\nMIIB\n sk-abc-def eyJabcdefghi.abcdefghi. ?a=1&api_key=2",
)


def _pages(path: Path) -> list[str]:
    return [state.text for state in traces.read_one(path).trajectory.states]


def _webarena_pages() -> list[str]:
    return [part.partition("</pre><div>")[0] for part in traces.render().split("obv'><pre>")[1:]]


def _page_target(pages: list[str]) -> Target:
    def read(random: Random) -> None:
        read_page(mutate_text(random.choice(pages), random)).text.encode()

    return read


def actions(random: Random) -> None:
    elements = read_page(run("a")["states"][0]["accessibility_tree"]).elements
    for action in read_actions(mutate_text(random.choice(_ACTIONS), random), elements):
        str(action.in_general()).encode()


def addresses(random: Random) -> None:
    url, title = (mutate_text(text, random) for text in (*_URLS, "Bug #12: Slow · acme/shop"))
    topic(path_pattern(url), title_pattern(title))


def secrets(random: Random) -> None:
    text = mutate_text(random.choice((*_SECRETS, *_URLS)), random)
    form = "RootWebArea 'Sign in'\n\t[1] textbox 'Password'"
    typed = mutate_text("hunter22", random)
    states = [State(form, text, thought=text), State(text, action=f"fill('1', {typed!r})")]
    redact(Trajectory("a", states, text))


def trajectory_files(random: Random) -> None:
    records = [run("a", time="2026-01-31", tags=["x"]), run("b")]
    records[0]["states"][0]["screenshot"] = _SCREENSHOT
    text = json.dumps(mutate_value(records, random), indent=random.choice((None, 1)))
    content = text.encode(random.choice(("utf-8", "utf-8", "utf-16")))
    content = random.choice((content, content, gzip.compress(content, mtime=0)))
    _read_file("runs.json", random.choice((content, mutate_bytes(content, random))))


def histories(random: Random) -> None:
    history = json.loads(random.choice(traces.HISTORIES).read_bytes())
    first = random.randrange(len(history["history"]))
    history["history"] = history["history"][first : first + 2]
    for step in history["history"]:
        step["state"] |= {"screenshot": None, "screenshot_path": "gone/step_1.png"}
    _read_file("history.json", json.dumps(mutate_value(history, random)).encode())


def renders(random: Random) -> None:
    Path("merged_log.txt").write_bytes(mutate_bytes(b"[Result] (PASS) config/7.json\n", random))
    Path("log_files.txt").write_bytes(mutate_bytes(b"log_files/log_1.log\n", random))
    _read_file("render_7.html", mutate_bytes(traces.render().encode(), random))


def sessions(random: Random) -> None:
    shutil.copytree(random.choice(traces.SESSIONS), "output")
    (log,) = Path("output").glob("*/session.md")
    file = random.choice([log, random.choice(sorted(log.parent.iterdir()))])
    pieces = file.read_bytes().split(b"\n```")
    at = random.randrange(len(pieces))
    if pieces[at].startswith(b"json\n") and random.random() < 0.7:
        value = mutate_value(json.loads(pieces[at][5:]), random)
        pieces[at] = b"json\n" + json.dumps(value).encode()
    else:
        pieces[at] = mutate_bytes(pieces[at], random)
    file.write_bytes(b"\n```".join(pieces))
    _store(read_paths([Path("output")]))


def snapshot_files(random: Random) -> None:
    snapshot = random.choice(sorted(traces.FIXTURES.glob("playwright-*/**/*.yml"))).read_text()
    reply = f"### Page\n- Page URL: http://a.example/\n### Snapshot\n```yaml\n{snapshot}\n```"
    _read_file("page.yml", mutate_bytes(random.choice((snapshot, reply)).encode(), random))


def transcripts(random: Random) -> None:
    file = random.choice(_TRANSCRIPTS)
    records = [json.loads(line) for line in file.read_text().splitlines()]
    for at in random.sample(range(len(records)), 3):
        records[at] = mutate_value(records[at], random)
    content = "\n".join(map(json.dumps, records)).encode()
    _read_file("log.jsonl", random.choice((content, content, mutate_bytes(content, random))))


def tool_replies(random: Random) -> None:
    folder = random.choice(sorted(traces.FIXTURES.glob("calls-*")))
    browsing = Browsing()
    for call in json.loads((folder / "calls.json").read_text()):
        arguments = random.choice((call["arguments"], mutate_value(call["arguments"], random)))
        text = random.choice((call["text"], mutate_text(call["text"], random)))
        reply = read_reply(text, call["is_error"], partial(nearby, folder))
        browsing.add(call["tool"], arguments if isinstance(arguments, dict) else {}, reply)


def playwright_traces(random: Random) -> None:
    with zipfile.ZipFile(random.choice(traces.TRACES)) as archive:
        logs = {name: archive.read(name) for name in archive.namelist() if name.endswith(".trace")}
    with zipfile.ZipFile(written := io.BytesIO(), "w") as writer:
        for name, log in logs.items():
            events = [json.loads(line) for line in log.splitlines() if b'"log"' not in line]
            for at in random.choices(range(len(events)), k=6):
                events[at] = mutate_value(events[at], random)
            writer.writestr(name, "\n".join(map(json.dumps, events)), zipfile.ZIP_DEFLATED)
    content = written.getvalue()
    _read_file("trace.zip", random.choice((content, content, mutate_bytes(content, random))))


def small_files(random: Random) -> None:
    file = random.choice(sorted([*traces.CASES.glob("0[5-9]*"), *traces.CASES.glob("1[03458]*")]))
    content = mutate_bytes(file.read_bytes(), random)
    if file.suffix == ".json" and random.random() < 0.8:
        content = json.dumps(mutate_value(json.loads(file.read_bytes()), random)).encode()
    _read_file(file.name, content)


def pickle_bytes(random: Random) -> None:
    content = traces.pickled(traces.order_steps(), random.randint(2, 5))
    with suppress(InvalidInput):
        pickles.load(mutate_bytes(content, random))


def episodes(random: Random) -> None:
    raw = traces.step("click('a4')", axtree_txt=None, axtree_object=traces.raw_tree())
    steps = [raw, *traces.order_steps()[1:]]
    at = random.randrange(len(steps))
    if random.random() < 0.4:
        raw["obs"]["axtree_object"] = mutate_value(raw["obs"]["axtree_object"], random)
    else:
        key = random.choice(["obs", *steps[at]])
        steps[at][key] = mutate_value(steps[at][key], random)
    folder = traces.write_episode("episode", steps)
    if random.random() < 0.4:
        file = random.choice(sorted(folder.iterdir()))
        content = file.read_bytes()
        is_unpacked = file.suffix == ".gz" and random.random() < 0.8
        file.write_bytes(mutate_bytes(gzip.decompress(content) if is_unpacked else content, random))
    _store(read_paths([folder]))


def uploads(random: Random) -> None:
    name = random.choice(("runs/a.json", mutate_text("runs/a.json", random)[:2000]))
    record = run("a")
    record["states"][0]["screenshot"] = mutate_text("../a/0.png", random)
    with zipfile.ZipFile(archive := io.BytesIO(), "w") as writer:
        writer.writestr(zipfile.ZipInfo(name), json.dumps(record), zipfile.ZIP_DEFLATED)
    zipped = random.choice((archive.getvalue(), mutate_bytes(archive.getvalue(), random)))
    _store(read_uploads([(name, json.dumps(record).encode()), ("more.zip", zipped)]))


def _read_file(name: str, content: bytes) -> None:
    Path(name).write_bytes(content)
    _store(read_paths([Path(name)], Redaction(True)))


def _store(results: Iterable[Source | Problem]) -> None:
    results = list(results)
    assert results, "neither a run nor a problem"
    for result in results:
        if isinstance(result, Source):
            with suppress(InvalidInput):
                prepare(Arrival.of(result.trajectory, None, _NOW))


TARGETS: dict[str, Target] = {
    "browsergym_pages": _page_target([s["accessibility_tree"] for s in run("a")["states"]]),
    "aria_pages": _page_target(_pages(traces.SESSIONS[-1])),
    "browser_use_pages": _page_target(_pages(traces.LATEST_HISTORY)),
    "devtools_pages": _page_target([(traces.CASES / "05-devtools-snapshot.txt").read_text()]),
    "stagehand_pages": _page_target(_pages(traces.CASES / "06-stagehand-tree.txt")),
    "agent_browser_pages": _page_target(_pages(traces.CASES / "07-agent-browser-snapshot.txt")),
    "marked_pages": _page_target(_pages(traces.CASES / "22-set-of-marks")),
    "webarena_pages": _page_target(_webarena_pages()),
    **{
        target.__name__: target
        for target in (
            *(actions, addresses, secrets, trajectory_files, histories, renders, sessions),
            *(snapshot_files, pickle_bytes, episodes, uploads),
            *(transcripts, tool_replies, playwright_traces, small_files),
        )
    },
}
