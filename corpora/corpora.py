"""Which runs make up each corpus, and where it is kept."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from corpora.script import Task
from corpora.tasks import gitea, redmine, sample

_REPOSITORY = Path(__file__).parent.parent


@dataclass(frozen=True)
class Corpus:
    """`runs` are listed by application; `scenes` by application, then by image name.

    A scene is a run that stays out of the corpus: its last screen illustrates a question.
    """

    folder: Path
    screenshot_width: int
    screenshot_quality: int
    runs: Mapping[str, Sequence[Task]]
    scenes: Mapping[str, Mapping[str, Task]] = field(default_factory=dict)

    def tasks(self, app: str) -> list[Task]:
        return [*self.runs[app], *self.scenes.get(app, {}).values()]


CORPORA = {
    "sample": Corpus(
        folder=_REPOSITORY / "src/sitelore/sample",
        screenshot_width=768,
        screenshot_quality=35,
        runs={"redmine": sample.TASKS},
    ),
    "trackers": Corpus(
        folder=_REPOSITORY / "benchmarks/trackers",
        screenshot_width=640,
        screenshot_quality=18,
        runs={"gitea": gitea.TASKS, "redmine": redmine.TASKS},
        scenes={"gitea": gitea.SCENES, "redmine": redmine.SCENES},
    ),
}
