"""Finds the files and episode folders below a folder."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from sitelore.formats.importers.browsergym import is_episode
from sitelore.formats.importers.playwright import SESSION_FOLDER
from sitelore.formats.sources import Problem

_JSON = (".json", ".jsonl", ".ndjson")
_OTHER_TEXT = (".html", ".htm", ".md", ".yml", ".yaml", ".txt")
_WRITTEN_WITH_RESULTS = ("study.pkl", "result_df", "render_")


@dataclass(frozen=True)
class Candidate:
    """A file or an episode's folder. An optional one is no fault if it holds no run."""

    path: Path
    is_episode: bool = False
    is_optional: bool = False

    @property
    def may_be_json(self) -> bool:
        return not self.is_optional or _ends(self.path, _JSON)


def find_candidates(path: Path) -> Iterator[Candidate | Problem]:
    try:
        is_folder = path.is_dir()
    except OSError:  # reading it as a file will say why
        is_folder = False
    return _walk(path) if is_folder else iter([Candidate(path)])


def files_below(paths: Iterable[Path]) -> Iterator[Path]:
    """The files that would be read, to judge the size of the work."""
    for found in (found for path in paths for found in find_candidates(path)):
        if isinstance(found, Candidate):
            yield from found.path.glob("step_*") if found.is_episode else [found.path]


def _walk(folder: Path) -> Iterator[Candidate | Problem]:
    try:
        entries = sorted(path for path in folder.iterdir() if not path.name.startswith("."))
        files = [path for path in entries if _ends(path, _JSON + _OTHER_TEXT) and path.is_file()]
        folders = [path for path in entries if path.is_dir() and not path.is_symlink()]
    except OSError as error:
        yield Problem(str(folder), f"cannot read the folder ({error.strerror}); check the path")
        return
    names = [path.name for path in entries]
    stems = {path.name.partition(".")[0] for path in files if _ends(path, _JSON)}
    if is_episode(names):
        yield Candidate(folder, is_episode=True)
    elif {"trajectories", "questions"} <= stems:  # a data set, whose other files are not runs
        yield from (
            Candidate(p) for p in files if p.name.startswith("trajectories") and _ends(p, _JSON)
        )
    elif "sitelore.db" not in names:  # nor are a store's
        has_results = any(name.startswith(_WRITTEN_WITH_RESULTS) for name in names)
        for file in _without_session_snapshots(files, names):
            yield Candidate(file, is_optional=has_results or not _ends(file, _JSON))
        for below in folders:
            # A leading underscore marks an episode that a later attempt has replaced.
            found = _walk(below)
            yield from (
                c for c in found if not (below.name.startswith("_") and c == Candidate(below, True))
            )


def _without_session_snapshots(files: list[Path], names: list[str]) -> Iterable[Path]:
    """Playwright MCP writes them in a session's folder, or beside it."""
    has_session = any(n.startswith("session.md") or SESSION_FOLDER.fullmatch(n) for n in names)
    of_session = (f for f in files if f.match("*.snapshot.yml*") or f.match("page-*.yml*"))
    return sorted({*files} - {*of_session}) if has_session else files


def _ends(path: Path, suffixes: tuple[str, ...]) -> bool:
    return path.name.lower().removesuffix(".gz").endswith(suffixes)
