"""A `Service` whose store is behind `sitelore serve`."""

import base64
import hashlib
import json
import re
import shutil
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from threading import Lock
from typing import Any, TypeVar
from urllib.parse import quote, urlsplit

import httpx2
import msgspec

from sitelore.cache import cache_folder
from sitelore.errors import Conflict, InvalidInput, NotFound, SiteloreError, StoreError
from sitelore.evidence import Advice, Citation, Item, Mark, Pack, Step
from sitelore.filters import Filter
from sitelore.formats.sources import Problem, Source, portable_record, without_inline_screenshots
from sitelore.memory import wire as m
from sitelore.memory.ingest import Added, Clash
from sitelore.memory.service import Listed, Loaded, Relabelling, Service, Track
from sitelore.memory.wire import API, STATUS_OF, token_of_environment
from sitelore.methods.method import FAST, Choice, Progress, unwatched
from sitelore.models.images import is_screenshot_name, read_screenshot
from sitelore.search.lookup import Result
from sitelore.sites import is_loopback
from sitelore.store.records import Note
from sitelore.store.screenshots import ScreenshotFolder
from sitelore.trajectory import State, Trajectory, parse_id

_ERROR_OF: dict[int, type[SiteloreError]] = {
    **{status: error for error, status in STATUS_OF.items()},
    413: InvalidInput,
    422: InvalidInput,
}
_CONNECT_SECONDS = 10


T = TypeVar("T")

_IDS_IN_A_URL = 20


class Connection:
    def __init__(self, url: str) -> None:
        # The address of the API or of MCP names the same server.
        self.url = re.sub(rf"(?<!/)({API}|/mcp)$", "", url.rstrip("/"))
        host = _host_of(url)
        token = token_of_environment()
        self._http = httpx2.Client(
            base_url=self.url + API,
            headers={b"Authorization": f"Bearer {token}".encode()} if token else {},
            timeout=httpx2.Timeout(None, connect=_CONNECT_SECONDS),  # a reindex takes long
            trust_env=not is_loopback(host),  # a proxy could not reach this machine's server
        )

    def call(self, method: str, path: str, body: object = None, **query: Any) -> Any:
        reply = self.send(method, path, body, **query)
        try:
            return json.loads(reply) if reply else None
        except ValueError:
            raise self._stranger() from None

    def send(self, method: str, path: str, body: object = None, **query: Any) -> bytes:
        if self._http.is_closed:
            raise StoreError("the memory is closed; open it again")
        try:
            reply = self._http.request(
                method,
                path,
                content=None if body is None else _encode(body),
                params={name: value for name, value in query.items() if value is not None},
                headers={"Content-Type": "application/json"},
            )
        except httpx2.HTTPError as error:
            raise StoreError(
                f"cannot reach {self.url} ({error}); check the address, and that `sitelore serve` "
                "runs there"
            ) from None
        if not reply.is_success:
            raise self._refusal(reply)
        return reply.content

    def close(self) -> None:
        self._http.close()

    def _refusal(self, reply: httpx2.Response) -> SiteloreError:
        try:
            message = reply.json()["error"]
        except (ValueError, TypeError, KeyError):
            return self._stranger(f" (status {reply.status_code})")
        return _ERROR_OF.get(reply.status_code, StoreError)(message)

    def _stranger(self, detail: str = "") -> StoreError:
        return StoreError(f"{self.url} does not answer as sitelore does{detail}; check the address")


def _host_of(url: str) -> str:
    try:
        parts = urlsplit(url)
        if parts.hostname and parts.port != 0 and not (parts.username or parts.query):
            return httpx2.URL(url).host
    except (ValueError, httpx2.InvalidURL):
        pass
    # The address is not repeated, since it may hold a password.
    raise InvalidInput(
        "cannot use the server's address; write it as http://HOST:PORT, and put any token in "
        "SITELORE_TOKEN"
    )


def _encode(body: object) -> bytes:
    try:
        return json.dumps(body).encode()
    except (TypeError, ValueError, RecursionError) as error:
        raise InvalidInput(f"this cannot be sent as JSON ({error}); use plain data") from None


class ScreenshotCache:
    def __init__(self, server: Connection) -> None:
        self._server = server
        self._root = cache_folder() / "servers" / hashlib.sha256(server.url.encode()).hexdigest()
        self._folder = ScreenshotFolder(self._root)
        self._mutex = Lock()

    def fetch(self, name: str) -> Path | None:
        """None if the server no longer has it."""
        if not is_screenshot_name(name):
            return None
        try:
            with self._mutex:
                if not self._folder.path(name).is_file():
                    content = self._server.send("GET", f"/screenshots/{name}")
                    self._folder.put(read_screenshot(content, is_stored=True))
        except NotFound:
            return None
        except OSError as error:
            raise StoreError(
                f"cannot keep a screenshot in {self._root} ({error.strerror}); "
                "set XDG_CACHE_HOME to a folder that can be written"
            ) from None
        return self._folder.path(name)

    def empty(self) -> None:
        shutil.rmtree(self._root, ignore_errors=True)


class Client(Service):
    """The server's embedder and models do the work; `embedder` is only what the user asked for."""

    def __init__(self, url: str, embedder: str | None = None) -> None:
        self._server = Connection(url)
        self._screenshots = ScreenshotCache(self._server)
        self._embedder = embedder

    def ingest(
        self,
        sources: Iterable[Source | Problem],
        *,
        replace: bool = False,
        screenshots: bool = True,
        workers: int = 1,
        now: datetime | None = None,
    ) -> Iterator[Added | Problem]:
        now = now or datetime.now(UTC)
        for source in sources:
            yield (
                source
                if isinstance(source, Problem)
                else self._send(source, replace, screenshots, now)
            )

    def embed(self, progress: Progress = unwatched) -> None:
        """The server has done so for each run."""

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

    def advise(
        self, goal: str, page: State, budget: int, where: Filter, actions: Sequence[Step | str] = ()
    ) -> Advice:
        taken = [msgspec.to_builtins(each) if isinstance(each, Step) else each for each in actions]
        asked = m.Situation.of(
            where, goal=goal, page=page.text, url=page.url, budget=budget, actions=taken
        )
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
        lost = tuple(state for state, path in paths.items() if not path)
        return Loaded(trajectory, {n: p for n, p in paths.items() if p}, lost_screenshots=lost)

    def label(self, where: Filter, change: Relabelling) -> list[str]:
        tags = None if change.tags is None else list(change.tags)
        ids = sorted(where.ids or ())
        asked = m.Labelling(ids=ids, outcome=change.outcome, tags=tags, site=change.site)
        return self._post("/label", asked, list[str])

    def forget(self, where: Filter, dry_run: bool, erase: bool = True) -> list[str]:
        # A server refuses a field that it does not know, so a default is left unsaid.
        asked = vars(m.Where.of(where)) | {"dry_run": dry_run} | ({} if erase else {"erase": False})
        forgotten = self._read(self._server.call("POST", "/forget", asked), list[str])
        if forgotten and not dry_run:
            self._screenshots.empty()
        return forgotten

    def sites(self) -> dict[str, str]:
        return self._get("/sites", dict[str, str])

    def declare_sites(self, names: Mapping[str, str | None]) -> None:
        self._server.call("PATCH", "/sites", dict(names))

    def notes(self) -> list[Note]:
        return self._get("/notes", list[Note])

    def notes_only_on(self, where: Filter) -> list[Note]:
        # With no notes, even a server from before this route can be told to forget.
        return self._post("/notes/only-on", m.Where.of(where), list[Note]) if self.notes() else []

    def put_note(self, note: Note) -> None:
        self._server.call("POST", "/notes", msgspec.to_builtins(note))

    def remove_notes(self, ids: Collection[str]) -> list[str]:
        return self._read(self._server.call("POST", "/notes/remove", list(ids)), list[str])

    def mark(self, cited: Citation, kind: str | None, reason: str, author: str) -> Mark:
        asked = {"lesson": str(cited), "kind": kind, "reason": reason, "author": author}
        return self._read(self._server.call("POST", "/marks", asked), Mark)

    def marks(self, run: str | None = None) -> list[Mark]:
        try:
            return self._get("/marks", list[Mark], run=run)
        except NotFound:  # a server from before marks has none
            return []

    def unmark(self, ids: Collection[str]) -> list[str]:
        return self._read(self._server.call("POST", "/marks/remove", list(ids)), list[str])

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

    def _send(
        self, source: Source, replace: bool, screenshots: bool, now: datetime
    ) -> Added | Problem:
        run, folder = source.trajectory, source.folder
        if not screenshots:
            run, folder = without_inline_screenshots(run), None
        try:
            record = portable_record(run, folder)
            reply = self._server.call(
                "POST", "/runs", record, replace=replace, time=now.isoformat()
            )
        except (InvalidInput, Conflict) as error:
            return (Clash if isinstance(error, Conflict) else Problem)(source.place, str(error))
        added = self._read(reply, Added)
        return added if screenshots else Added(added.verdict)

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
