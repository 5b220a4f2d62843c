"""Reads runs from files and folders, each in the format that its content shows."""

import io
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice
from pathlib import Path

from sitelore.errors import InvalidInput
from sitelore.formats.archives import ZIP_START
from sitelore.formats.folders import UNKNOWN, Candidate, find_candidates
from sitelore.formats.importers import (
    NO_GOAL,
    Imported,
    browser_use,
    browsergym,
    chrome_recorder,
    plain,
    playwright,
    playwright_trace,
    snapshots,
    transcripts,
    webarena,
    without_colours,
)
from sitelore.formats.redaction import Redaction
from sitelore.formats.sources import KNOWN_FORMATS, Format, Problem, Source
from sitelore.formats.stream import Found, TextWindow, records_in
from sitelore.limits import MAX_ARCHIVE_BYTES
from sitelore.page import agent_browser, stagehand

_TEXT_FORMATS = (
    (Format.WEBARENA, webarena.recognises, webarena.read_render),
    (Format.PLAYWRIGHT_MCP, playwright.is_session, playwright.read_session),
    (Format.ERROR_CONTEXT, snapshots.is_error_context, snapshots.read_error_context),
    (Format.DEVTOOLS, snapshots.is_devtools, snapshots.read_snapshot),
    (Format.STAGEHAND, stagehand.recognises, snapshots.read_snapshot),
    (Format.AGENT_BROWSER, agent_browser.recognises, snapshots.read_snapshot),
    (Format.ARIA, snapshots.is_aria, snapshots.read_snapshot),
)
_RECORD_FORMATS = (
    (Format.BROWSER_USE, browser_use.recognises, browser_use.read_history),
    (Format.CHROME_RECORDER, chrome_recorder.recognises, chrome_recorder.read_recording),
    (Format.STAGEHAND, snapshots.is_stagehand_result, snapshots.read_result),
    (Format.AGENT_BROWSER, snapshots.is_agent_browser_result, snapshots.read_result),
)
_TRANSCRIPTS = (
    (Format.CODEX, transcripts.is_codex),
    (Format.CLAUDE_CODE, transcripts.is_claude_code),
)

_STANDARD_INPUT = Path("-")
_TRAJECTORY_KEYS = {"id", "states", "content", "goal"}
_OPENS_AS_RUN = re.compile(r'[\s\[]*+\{\s*+"(?:history|id|states|goal)"')
_BY_FORMAT = Redaction()
_ARCHIVES = (".zip", ".tar", ".tar.gz", ".tgz")
_SHOWN = 3
_NO_BROWSING = "the transcript has no call to Playwright MCP or Chrome DevTools MCP"


def read_paths(
    paths: Iterable[Path],
    redaction: Redaction = _BY_FORMAT,
    goal: str = "",
    *,
    pass_over: Callable[[Problem], object] = lambda problem: None,
    is_confined: bool = False,
) -> Iterator[Source | Problem]:
    """Goes on past whatever it cannot read. `goal` is for runs that have none.

    `pass_over` is told of each file in a folder that holds no run, which is no fault.
    If `is_confined`, a transcript leads to no file in the folder where its agent worked.
    """
    reader = _Reader(redaction, goal, pass_over, is_confined)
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
    pass_over: Callable[[Problem], object]
    is_confined: bool

    def read(self, candidate: Candidate) -> Iterator[Source | Problem]:
        path = candidate.path
        try:
            if candidate.reason:
                self.pass_over(Problem(str(path), candidate.reason))
            elif candidate.is_episode:
                episode = partial(browsergym.read_episode, path)
                result = self._source(Format.BROWSERGYM, episode, str(path), path)
                if isinstance(result, Problem) and candidate.is_optional:
                    self.pass_over(result)
                else:
                    yield result
            else:
                is_piped = path == _STANDARD_INPUT
                name = sys.stdin.fileno() if is_piped else path
                with open(name, "rb", closefd=not is_piped) as file:
                    is_zip = file.peek(4).startswith(ZIP_START)
                    yield from (self._read_zip if is_zip else self._read_text)(file, candidate)
        except OSError as error:
            yield Problem(str(path), f"cannot read the file ({error.strerror}); check the path")

    def _read_zip(self, file: io.BufferedReader, found: Candidate) -> Iterator[Source | Problem]:
        archive = file if file.seekable() else io.BytesIO(file.read(MAX_ARCHIVE_BYTES))
        if found.path.name == "trace.zip" or playwright_trace.recognises(archive):
            trace = partial(playwright_trace.read_trace, archive)
            yield self._source(Format.PLAYWRIGHT_TRACE, trace, str(found.path), found.path.parent)
        elif found.is_optional:
            self.pass_over(Problem(str(found.path), "it is an archive, but no trace; unpack it"))
        else:
            yield Problem(str(found.path), _why_unknown(found.path, True))

    def _read_text(self, file: io.BufferedReader, found: Candidate) -> Iterator[Source | Problem]:
        window = TextWindow(file)
        path, opening = found.path, without_colours(window.opening())
        for kind, recognises, read in _TEXT_FORMATS:
            if recognises(opening):
                whole = partial(lambda read: read(window.rest(), path), read)
                yield self._source(kind, whole, str(path), path.parent)
                return
        if found.may_be_json:
            yield from self._read_json(records_in(window), found, opening)
        else:
            self.pass_over(Problem(str(path), UNKNOWN))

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
            if kind := next((kind for kind, is_it in _TRANSCRIPTS if is_it(found.value)), None):
                unread = (Found(0, problem=problem.cause) for problem in held)
                yield from self._read_transcript(kind, chain(unread, [found], records), candidate)
                return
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
        elif candidate.is_optional:
            self.pass_over(Problem(str(path), UNKNOWN))
        else:
            yield Problem(str(path), _why_unknown(path, bool(held)))

    def _read_transcript(
        self, kind: Format, lines: Iterable[Found], candidate: Candidate
    ) -> Iterator[Source | Problem]:
        path = candidate.path
        try:
            runs = transcripts.read_transcript(lines, path, self.is_confined)
        except InvalidInput as error:
            yield Problem(str(path), str(error))
            return
        for run in runs:
            yield self._source(kind, partial(lambda run: run, run), str(path), path.parent)
        if not runs and candidate.is_named:
            yield Problem(str(path), f"{_NO_BROWSING}; it has nothing to add")
        elif not runs:
            self.pass_over(Problem(str(path), _NO_BROWSING))

    def _read_record(self, found: Found, path: Path) -> Source | Problem:
        place = f"{path}:{found.line}"
        if found.problem:
            return Problem(place, found.problem)
        known = ((kind, read) for kind, is_it, read in _RECORD_FORMATS if is_it(found.value))
        kind, read = next(known, (Format.LME_V2, plain.read_record))
        return self._source(kind, partial(read, found.value, path), place, path.parent)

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
    is_known = any(recognises(found.value) for _, recognises, _ in _RECORD_FORMATS)
    return is_known or bool(_TRAJECTORY_KEYS & set(found.value or ()))


def _why_unknown(path: Path, has_content: bool) -> str:
    if not has_content:
        return "the file holds no records; name a trajectory file"
    if browsergym.is_episode([path.name]) or path.name == "summary_info.json":
        return "the file is one part of a BrowserGym run; name its folder"
    if path.name.lower().endswith(_ARCHIVES):
        return f"the file is an archive; unpack it, and name the folder; {KNOWN_FORMATS}"
    return f"the format is unknown; {KNOWN_FORMATS}"
