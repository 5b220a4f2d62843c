"""Record a corpus, publish it, or check its questions' labels."""

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path

from corpora import labels, publish
from corpora.apps import gitea, redmine
from corpora.browser import open_browser
from corpora.corpora import CORPORA, Corpus
from corpora.recorder import Recorder, ScriptError, Take

_APPS = {"gitea": gitea.running, "redmine": redmine.running}


def record(corpus: Corpus, takes: Path) -> Iterator[str]:
    """Play every task that has no take yet, and yield a complaint for each that breaks."""
    for app in corpus.runs:
        tasks = [task for task in corpus.tasks(app) if not (takes / task.id).exists()]
        if not tasks:
            continue
        with _APPS[app]() as site, open_browser(site.host, site.port) as browser:
            recorder = Recorder(site, browser)
            for task in tasks:
                try:
                    recorder.record(task).save(takes / task.id)
                except ScriptError as error:
                    yield f"{task.id} {task.goal}\n    {error}"


def publish_takes(corpus: Corpus, takes: Path) -> None:
    publish.write_corpus(
        (Take.load(takes / task.id) for tasks in corpus.runs.values() for task in tasks),
        corpus.folder,
        width=corpus.screenshot_width,
        quality=corpus.screenshot_quality,
    )
    for scenes in corpus.scenes.values():
        for name, task in scenes.items():
            image = corpus.folder / "question_images" / f"{name}.webp"
            publish.write_question_image(Take.load(takes / task.id), image)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m corpora", description=__doc__)
    parser.add_argument("command", choices=("record", "publish", "check"))
    parser.add_argument("corpus", choices=CORPORA)
    parser.add_argument(
        "--takes",
        type=Path,
        default=Path("build/takes"),
        help="where runs are kept between record and publish (default: %(default)s)",
    )
    args = parser.parse_args()
    corpus, takes = CORPORA[args.corpus], args.takes / args.corpus

    if args.command == "publish":
        publish_takes(corpus, takes)
        return 0
    status = 0
    problems = record(corpus, takes) if args.command == "record" else labels.check(corpus.folder)
    for problem in problems:
        print(problem, file=sys.stderr)
        status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
