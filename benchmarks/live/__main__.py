"""Record tasks on Gitea and Redmine, then set new ones to an agent that knows only `advise`.

    python -m benchmarks.live [APP ...] [--half tuning|aside] [--lessons DIR] [--steps]

The application's own API says what each task wrote. Every second task was set aside.
"""

import argparse
import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from types import ModuleType
from urllib.parse import urlsplit

from playwright.sync_api import Error

from benchmarks.live import gitea, redmine
from benchmarks.live.trials import Trial, writes_between
from corpora.browser import open_browser
from corpora.recorder import Recorder
from examples.gitea_loop import follow_advice
from sitelore import Memory

APPS = {"gitea": gitea, "redmine": redmine}
HALVES = {"tuning": slice(0, None, 2), "aside": slice(1, None, 2), "both": slice(None)}


def lessons(app: ModuleType, file: Path) -> list[dict[str, object]]:
    """Recorded on an instance of their own, so that the trials meet none of their records."""
    if not file.exists():
        with app.running() as site, open_browser(site.host, site.port) as browser:
            recorder = Recorder(site, browser)
            runs = [recorder.record(task).trajectory for task in app.LESSONS]
        file.write_text("\n".join(map(json.dumps, runs)), encoding="utf-8")
    return list(map(json.loads, file.read_text(encoding="utf-8").splitlines()))


def attempts(
    app: ModuleType, memory: Memory, half: slice, show_steps: bool
) -> Iterator[tuple[str, Trial, bool, list[object]]]:
    """Each trial with its group, whether it was done, and the writes that it did not call for."""
    with app.running() as site, open_browser(site.host, site.port) as browser:
        site.sign_in(page := browser.new_page(), "maintainer")
        before = app.records(site)
        for group, trials in app.TRIALS.items():
            for trial in trials[half]:
                page.goto(site.origin)
                try:
                    for advice in follow_advice(page, trial.goal, memory, remember=False):
                        if show_steps:
                            print(
                                f"    {page.url} {advice.basis} {advice.steps[:1]} {advice.reason}"
                            )
                except Error as error:
                    print(f"    {error.message.splitlines()[0]}")
                writes = list(writes_between(before, before := app.records(site)))
                wrong = [write for write in writes if write not in trial.writes]
                is_there = trial.ends_at in ("", urlsplit(page.url).path)
                is_done = is_there and not wrong and len(writes) == len(trial.writes)
                yield group, trial, is_done, wrong


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("apps", nargs="*", default=list(APPS), metavar="APP")
    parser.add_argument("--half", choices=HALVES, default="both")
    parser.add_argument("--lessons", type=Path, help="keep the recordings here, and reuse them")
    parser.add_argument("--embedder", help="as for `sitelore add`")
    parser.add_argument("--steps", action="store_true", help="print each step")
    args = parser.parse_args()
    totals: dict[str, Counter[str]] = defaultdict(Counter)
    for name in args.apps:
        with TemporaryDirectory() as folder, Memory(folder, embedder=args.embedder) as memory:
            for run in lessons(APPS[name], (args.lessons or Path(folder)) / f"{name}.jsonl"):
                memory.insert(run)
            for group, trial, is_done, wrong in attempts(
                APPS[name], memory, HALVES[args.half], args.steps
            ):
                totals[group].update(tasks=1, right=int(is_done), wrong=int(bool(wrong)))
                print("right " if is_done else "FAILED", trial.goal, *wrong, flush=True)
    for group, sums in totals.items():
        print(f"{group:16} {sums['right']} of {sums['tasks']}; {sums['wrong']} with a wrong write")


if __name__ == "__main__":
    main()
