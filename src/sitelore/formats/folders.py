"""Finds what may hold a run in a folder, and tells it from what only accompanies one."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from sitelore.formats.importers.browsergym import is_earlier_attempt, is_episode, is_of_episode
from sitelore.formats.importers.playwright import SESSION_FOLDER
from sitelore.formats.sources import Problem

UNKNOWN = "it is in no format that sitelore reads"

_IN_A_DATA_SET = "of a data set's folder only the trajectories are read; add this on its own"
_JSON = (".json", ".jsonl", ".ndjson")
_OTHER = (".html", ".htm", ".md", ".yml", ".yaml", ".txt", ".zip")
_NEVER_RUNS = (".png", ".jpg", ".jpeg", ".webp", ".gif", ".webm", ".log")
_WRITTEN_WITH_RESULTS = ("study.pkl", "result_df", "render_")
_KEPT_WITH_TRANSCRIPTS = (".meta.json", "sessions-index.json")


@dataclass(frozen=True)
class Candidate:
    """A file or an episode's folder. An optional one is no fault if it holds no run.

    One with a `reason` is not to be read at all.
    """

    path: Path
    is_episode: bool = False
    is_optional: bool = False
    is_named: bool = False  # by the user, and not found in a folder
    reason: str = ""

    @property
    def may_be_json(self) -> bool:
        return not self.is_optional or _ends(self.path, _JSON)


def find_candidates(path: Path) -> Iterator[Candidate | Problem]:
    try:
        is_folder = path.is_dir()
    except OSError:  # reading it as a file will say why
        is_folder = False
    return _walk(path, True) if is_folder else iter([Candidate(path, is_named=True)])


def files_below(paths: Iterable[Path]) -> Iterator[Path]:
    """The files that would be read, to judge the size of the work."""
    for found in (found for path in paths for found in find_candidates(path)):
        if isinstance(found, Candidate) and not found.reason:
            yield from found.path.glob("step_*") if found.is_episode else [found.path]


def _walk(folder: Path, is_named: bool = False) -> Iterator[Candidate | Problem]:
    try:
        entries = sorted(path for path in folder.iterdir() if not path.name.startswith("."))
        files = [path for path in entries if not _ends(path, _NEVER_RUNS) and path.is_file()]
        folders = [path for path in entries if path.is_dir() and not path.is_symlink()]
    except OSError as error:
        yield Problem(str(folder), f"cannot read the folder ({error.strerror}); check the path")
        return
    names = {path.name for path in entries}
    stems = {path.name.partition(".")[0] for path in files if _ends(path, _JSON)}
    if "sitelore.db" in names:
        yield Candidate(folder, reason="it holds a store, whose runs `sitelore copy` brings over")
        return
    if {"trajectories", "questions"} <= stems:
        for path in (*files, *folders):
            if path.name.startswith("trajectories") and _ends(path, _JSON):
                yield Candidate(path)
            elif not path.name.startswith("questions") and "screenshots" not in path.name:
                yield Candidate(path, reason=_IN_A_DATA_SET)
        return
    if has_episode := is_episode(names):
        # An attempt was often repeated because it broke.
        yield Candidate(folder, True, is_optional=not is_named and is_earlier_attempt(folder))
        files, folders = ([p for p in ps if not is_of_episode(p.name)] for ps in (files, folders))
    has_results = has_episode or any(name.startswith(_WRITTEN_WITH_RESULTS) for name in names)
    for file in _without_snapshots(files, names):
        is_other = has_results or _ends(file, _KEPT_WITH_TRANSCRIPTS) or not _ends(file, _JSON)
        yield Candidate(file, is_optional=is_other, reason=_reason(file, names))
    for below in folders:
        if below.name == "traces" and any(name.startswith("render_") for name in names):
            yield Candidate(below, reason="its runs are read from the renders beside it")
        elif below.name != "tool-results":  # those are read with their transcript
            yield from _walk(below)


def is_unseen(file: Path) -> bool:
    """Whether a search of its folder says nothing of it."""
    return file.name.startswith(".") or _ends(file, _NEVER_RUNS)


def _reason(file: Path, names: set[str]) -> str:
    if file.name == "error-context.md" and "trace.zip" in names:
        return "its run is read from the trace beside it"
    return "" if _ends(file, _JSON + _OTHER) else UNKNOWN


def _without_snapshots(files: list[Path], names: set[str]) -> Iterable[Path]:
    """Playwright MCP's files are read with the session or the transcript that they lie beside."""
    has_log = any(
        name.startswith("session.md") or ".jsonl" in name or SESSION_FOLDER.fullmatch(name)
        for name in names
    )
    of_log = (f for f in files if f.match("*.snapshot.yml*") or f.match("page-[0-9]*.yml*"))
    return sorted({*files} - {*of_log}) if has_log else files


def _ends(path: Path, suffixes: tuple[str, ...]) -> bool:
    return path.name.lower().removesuffix(".gz").removesuffix(".zst").endswith(suffixes)
