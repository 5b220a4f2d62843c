"""A `Service` whose store is behind `sitelore serve`."""

import base64
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import quote

import msgspec

from sitelore.advice import Advice
from sitelore.errors import Conflict, InvalidInput, StoreError
from sitelore.evidence import Item, Pack
from sitelore.filters import Filter
from sitelore.formats.files import Problem, Source
from sitelore.formats.screenshots import portable_record, without_inline_screenshots
from sitelore.memory.adding import Added, AddReport
from sitelore.memory.labels import Relabelling
from sitelore.memory.remote import messages as m
from sitelore.memory.remote.connection import Connection
from sitelore.memory.remote.screenshots import ScreenshotCache
from sitelore.memory.service import Service, Track
from sitelore.memory.stored import Listed, Loaded
from sitelore.methods.method import Progress, unwatched
from sitelore.methods.registry import FAST, Choice
from sitelore.models.images import read_screenshot
from sitelore.search.lookup import Result
from sitelore.store.records import Note
from sitelore.trajectory import State, Trajectory, parse_id

T = TypeVar("T")

_IDS_IN_A_URL = 20


class Client(Service):
    """The server's embedder and models do the work; `embedder` is only what the user asked for."""

    def __init__(self, url: str, embedder: str | None = None) -> None:
        self._server = Connection(url)
        self._screenshots = ScreenshotCache(self._server)
        self._embedder = embedder

    def insert(
        self,
        trajectory: Trajectory,
        folder: Path | None,
        replace: bool,
        now: datetime | None = None,
    ) -> Added:
        record = portable_record(trajectory, folder)
        reply = self._server.call(
            "POST", "/runs", record, replace=replace, time=now and now.isoformat()
        )
        return self._read(reply, Added)

    def add(
        self,
        sources: Iterable[Source | Problem],
        *,
        replace: bool = False,
        screenshots: bool = True,
        workers: int = 1,
        progress: Progress = unwatched,
    ) -> AddReport:
        report, now = AddReport(), datetime.now(UTC)
        for source in sources:
            if isinstance(source, Problem):
                report.problems.append(source)
                continue
            run, folder = source.trajectory, source.folder
            if not screenshots:
                run, folder = without_inline_screenshots(run), None
            try:
                added = self.insert(run, folder, replace, now)
            except (InvalidInput, Conflict) as error:
                report.problems.append(Problem(source.place, str(error)))
                continue
            report.verdicts[added.verdict] += 1
            report.unreadable_screenshots += added.unreadable_screenshots if screenshots else 0
        return report

    def query(
        self,
        question: str,
        image: Path | bytes | None,
        budget: int | None,
        screenshots: int | None,
        where: Filter,
        choice: Choice = FAST,
    ) -> Pack:
        encoded = None if image is None else base64.b64encode(read_screenshot(image).content)
        asked = m.Query.of(
            where,
            question=question,
            image=encoded and encoded.decode(),
            budget=budget,
            screenshots=screenshots,
            method=choice.name,
            options=dict(choice.options),
        )
        return self._post("/query", asked, m.EvidencePack).to_pack(self._screenshots.fetch)

    def advise(self, goal: str, page: State, budget: int, where: Filter) -> Advice:
        asked = m.Situation.of(where, goal=goal, page=page.text, url=page.url, budget=budget)
        return self._post("/advise", asked, Advice)

    def explore(self, tool: str, arguments: Mapping[str, Any], where: Filter) -> list[Item]:
        call = m.ToolCall.of(where, tool=tool, arguments=dict(arguments))
        found = self._post("/explore", call, list[m.Evidence])
        return [each.to_item(self._screenshots.fetch) for each in found]

    def search(self, text: str, limit: int, where: Filter) -> list[Result]:
        return self._post("/search", m.Search.of(where, text=text, limit=limit), list[Result])

    def runbook(self, where: Filter) -> dict[str, str]:
        return self._post("/runbook", m.Where.of(where), dict[str, str])

    def runs(self, where: Filter) -> list[Listed]:
        fits = where.ids is not None and 0 < len(where.ids) <= _IDS_IN_A_URL
        asked = m.Where.of(where if fits else replace(where, ids=None))
        page = self._get("/runs", m.RunPage, **vars(asked))
        return [run for run in page.runs if where.ids is None or run.id in where.ids]

    def load(self, trajectory_id: str | int) -> Loaded:
        # Dots too are escaped, or an id of ".." would be read as a step up the path.
        escaped = quote(parse_id(trajectory_id), safe="").replace(".", "%2E")
        run = self._get(f"/runs/{escaped}", m.WholeRun)
        trajectory = replace(Trajectory.from_dict(run.trajectory), time=run.time, _added=run.time)
        paths = {state: self._screenshots.fetch(name) for state, name in run.screenshots.items()}
        return Loaded(trajectory, {state: path for state, path in paths.items() if path})

    def label(self, where: Filter, change: Relabelling) -> list[str]:
        tags = None if change.tags is None else list(change.tags)
        ids = sorted(where.ids or ())
        asked = m.Labelling(ids=ids, outcome=change.outcome, tags=tags, site=change.site)
        return self._post("/label", asked, list[str])

    def forget(self, where: Filter, dry_run: bool) -> list[str]:
        forgotten = self._post("/forget", m.Forgetting.of(where, dry_run=dry_run), list[str])
        if forgotten and not dry_run:
            self._screenshots.empty()
        return forgotten

    def sites(self) -> dict[str, str]:
        return self._get("/sites", dict[str, str])

    def declare_sites(self, names: Mapping[str, str | None]) -> None:
        self._server.call("PATCH", "/sites", dict(names))

    def notes(self) -> list[Note]:
        return self._get("/notes", list[Note])

    def put_note(self, note: Note) -> None:
        self._server.call("POST", "/notes", msgspec.to_builtins(note))

    def remove_notes(self, ids: Collection[str]) -> list[str]:
        return self._read(self._server.call("POST", "/notes/remove", list(ids)), list[str])

    def stats(self) -> dict[str, Any]:
        return self._get("/stats", dict[str, Any])

    def reindex(self, track: Track = iter, progress: Progress = unwatched) -> None:
        if self._embedder and self._embedder != self.stats()["embedder"]:
            raise InvalidInput(
                "the embedder cannot be changed through a server; run this where the store is"
            )
        self._server.call("POST", "/reindex")

    def check(self, track: Track = iter) -> list[str]:
        return self._read(self._server.call("POST", "/check"), list[str])

    def close(self) -> None:
        self._server.close()

    def _get(self, path: str, shape: type[T], **query: Any) -> T:
        return self._read(self._server.call("GET", path, **query), shape)

    def _post(self, path: str, message: m.Strict, shape: type[T]) -> T:
        return self._read(self._server.call("POST", path, vars(message)), shape)

    def _read(self, reply: Any, shape: type[T]) -> T:
        try:
            return msgspec.convert(reply, shape, str_keys=True)
        except msgspec.ValidationError as error:
            raise StoreError(
                f"cannot read the reply of {self._server.url} ({error}); check that it is sitelore"
            ) from None
