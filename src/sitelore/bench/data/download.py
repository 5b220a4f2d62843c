"""Downloads the data set, keeping whatever is already there."""

from dataclasses import dataclass
from pathlib import Path

from sitelore.bench import files
from sitelore.bench.data.screenshots import ARCHIVES, inside, prepare_screenshots
from sitelore.bench.dataset import REVISION
from sitelore.bench.hub import HubError, Snapshot
from sitelore.bench.work import Watch, unseen

REPOSITORY = "xiaowu0162/longmemeval-v2"


@dataclass(frozen=True)
class Downloaded:
    revision: str
    fetched: int
    kept: int
    trajectories_with_screenshots: int


def download(
    root: Path,
    *,
    repository: str = REPOSITORY,
    revision: str | None = None,
    screenshots: bool = True,
    watch: Watch = unseen,
) -> Downloaded:
    """Questions' own images always come; `screenshots` are those of the trajectories."""
    snapshot = Snapshot.of(repository, revision)
    if "questions.jsonl" not in {remote.name for remote in snapshot.files}:
        raise HubError(f"{repository} has no questions.jsonl; name a data set in the layout")
    wanted = [f for f in snapshot.files if screenshots or not f.name.startswith(f"{ARCHIVES}/")]
    paths = {remote: inside(root, remote.name, repository) for remote in wanted}
    with files.locked(root), files.writing(root):
        missing = [remote for remote, path in paths.items() if not remote.is_at(path)]
        if missing:  # from here until the end, the folder is at no one revision
            (root / REVISION).unlink(missing_ok=True)
        for remote in missing:
            with watch(remote.name, "B") as progress:
                snapshot.fetch(remote, paths[remote], progress)
        pictured = prepare_screenshots(root, watch) if screenshots else 0
        files.write_text(root / REVISION, [snapshot.commit, "\n"])
    return Downloaded(snapshot.commit, len(missing), len(paths) - len(missing), pictured)
