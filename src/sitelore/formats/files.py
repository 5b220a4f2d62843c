"""Reads runs from files and folders, each in the format that its content shows."""

import re
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path

from sitelore.errors import InvalidInput
from sitelore.formats.importers import (
    NO_GOAL,
    Imported,
    browser_use,
    browsergym,
    playwright,
    webarena,
)
from sitelore.formats.importers.browsergym import is_episode
from sitelore.formats.importers.playwright import SESSION_FOLDER
from sitelore.formats.redaction import Redaction
from sitelore.formats.sources import KNOWN_FORMATS, Format, Problem, Source
from sitelore.formats.stream import Found, TextWindow, records_in
from sitelore.trajectory import Trajectory

_JSON = (".json", ".jsonl", ".ndjson")
_OTHER_TEXT = (".html", ".htm", ".md", ".yml", ".yaml", ".txt")
_WRITTEN_WITH_RESULTS = ("study.pkl", "result_df", "render_")

_STANDARD_INPUT = Path("-")
_TEXT_FORMATS = (
    (Format.WEBARENA, webarena.recognises, webarena.read_render),
    (Format.PLAYWRIGHT_MCP, playwright.is_session, playwright.read_session),
    (Format.ARIA, playwright.is_snapshot, playwright.read_snapshot),
)
_TRAJECTORY_KEYS = {"id", "states", "content", "goal"}
_OPENS_AS_RUN = re.compile(r'[\s\[]*+\{\s*+"(?:history|id|states|goal)"')
_BY_FORMAT = Redaction()
_ARCHIVES = (".zip", ".tar", ".tar.gz", ".tgz")
_SHOWN = 3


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


def read_paths(
    paths: Iterable[Path], redaction: Redaction = _BY_FORMAT, goal: str = ""
) -> Iterator[Source | Problem]:
    """Goes on past whatever it cannot read. `goal` is for runs that have none."""
    reader = _Reader(redaction, goal)
    for path in paths:
        is_empty = True
        for found in find_candidates(path):
            for result in [found] if isinstance(found, Problem) else reader.read(found):
                is_empty = False
                yield result
        if is_empty:
            yield Problem(str(path), f"the folder has no run in a known format; {KNOWN_FORMATS}")


@dataclass(frozen=True)
class _Reader:
    redaction: Redaction
    goal: str

    def read(self, candidate: Candidate) -> Iterator[Source | Problem]:
        path = candidate.path
        try:
            if candidate.is_episode:
                episode = partial(browsergym.read_episode, path)
                yield self._source(Format.BROWSERGYM, episode, str(path), path)
                return
            is_piped = path == _STANDARD_INPUT
            with open(sys.stdin.fileno() if is_piped else path, "rb", closefd=not is_piped) as file:
                yield from self._read_file(TextWindow(file), candidate)
        except OSError as error:
            yield Problem(str(path), f"cannot read the file ({error.strerror}); check the path")

    def _read_file(self, window: TextWindow, candidate: Candidate) -> Iterator[Source | Problem]:
        path, opening = candidate.path, window.opening()
        for kind, recognises, read in _TEXT_FORMATS:
            if recognises(opening):
                whole = partial(lambda read: read(window.rest(), path), read)
                yield self._source(kind, whole, str(path), path.parent)
                return
        if candidate.may_be_json:
            yield from self._read_json(records_in(window), candidate, opening)

    def _read_json(
        self, records: Iterator[Found], candidate: Candidate, opening: str
    ) -> Iterator[Source | Problem]:
        """A file that opens with nothing but problems is reported in brief."""
        path = candidate.path
        held: list[Problem] = []
        is_json = opening.lstrip().startswith(("{", "["))
        damage_counts = bool(_OPENS_AS_RUN.match(opening)) if candidate.is_optional else is_json
        is_ours = False
        for found in records:
            result = self._read_record(found, path)
            if isinstance(result, Source):
                yield from held
                yield result
                yield from (self._read_record(each, path) for each in records)
                return
            held.append(result)
            is_ours |= _is_meant_as_run(found) or (damage_counts and bool(found.problem))
        if is_ours:
            yield from islice(held, _SHOWN)
            if len(held) > _SHOWN:
                cause = f"none of its {len(held):,} records is a trajectory; {KNOWN_FORMATS}"
                yield Problem(str(path), cause)
        elif not candidate.is_optional:
            yield Problem(str(path), _why_unknown(path, bool(held)))

    def _read_record(self, found: Found, path: Path) -> Source | Problem:
        place = f"{path}:{found.line}"
        if found.problem:
            return Problem(place, found.problem)
        if browser_use.recognises(found.value):
            history = partial(browser_use.read_history, found.value, folder=path.parent)
            return self._source(Format.BROWSER_USE, history, place, path.parent)
        return self._source(
            Format.LME_V2, lambda: Imported(Trajectory.from_dict(found.value)), place, path.parent
        )

    def _source(
        self, kind: Format, read: Callable[[], Imported], place: str, folder: Path
    ) -> Source | Problem:
        try:
            imported = read()
            trajectory = imported.trajectory
            if self.goal and not trajectory.goal:
                trajectory = replace(trajectory, goal=self.goal)
            trajectory = self.redaction.apply(
                trajectory, imported.secrets, kind is not Format.LME_V2
            )
        except InvalidInput as error:
            return Problem(place, str(error))
        gaps = tuple(gap for gap in imported.gaps if not (gap == NO_GOAL and self.goal))
        return Source(trajectory, place, folder, kind, gaps)


def _is_meant_as_run(found: Found) -> bool:
    return bool(_TRAJECTORY_KEYS & set(found.value or ())) or browser_use.recognises(found.value)


def _why_unknown(path: Path, has_content: bool) -> str:
    if not has_content:
        return "the file holds no records; name a trajectory file"
    if browsergym.is_episode([path.name]) or path.name == "summary_info.json":
        return "the file is one part of a BrowserGym run; name its folder"
    if path.name.lower().endswith(_ARCHIVES) and path.name != "trace.zip":
        return f"the file is an archive; unpack it, and name the folder; {KNOWN_FORMATS}"
    return f"the format is unknown; {KNOWN_FORMATS}"
