"""The report as one HTML page that needs no other file and no network."""

import base64
import hashlib
import io
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import ClassVar

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from sitelore.bench.diagnosis import Key
from sitelore.bench.files import to_json
from sitelore.bench.folder import OperatingPoint
from sitelore.bench.metrics import MAX_SECONDS, MIN_SECONDS, PUBLISHED, Point, frontier
from sitelore.bench.records import ContextItem, Result
from sitelore.bench.report import tables
from sitelore.bench.report.summary import ABILITIES, Figures, Rate, Summary, ability_of, format_of
from sitelore.errors import InvalidInput
from sitelore.models.images import read_screenshot
from sitelore.trajectory import well_formed

_FASTEST = 0.01  # seconds; anything quicker stands at the left edge

PACK_CHARACTERS = 40_000

_TEMPLATES = Path(__file__).with_name("templates")
_THUMBNAIL = (720, 720)


@dataclass(frozen=True)
class Mark:
    number: int  # of the point in the report, from 1
    summary: Summary
    accuracy: Rate
    seconds: float


@dataclass(frozen=True)
class Plot:
    tier: str
    marks: Sequence[Mark]

    left: ClassVar = 44
    right: ClassVar = 540
    top: ClassVar = 14
    bottom: ClassVar = 314
    scored: ClassVar = (MIN_SECONDS, MAX_SECONDS)

    @property
    def published(self) -> Sequence[Point]:
        return PUBLISHED.get(self.tier, ())

    @property
    def decades(self) -> range:
        logs = [math.log10(max(mark.seconds, _FASTEST)) for mark in self.marks]
        return range(math.floor(min(-1, *logs)), math.ceil(max(3, *logs)) + 1)

    def x(self, seconds: float) -> float:
        share = (math.log10(max(seconds, _FASTEST)) - self.decades[0]) / (len(self.decades) - 1)
        return round(self.left + share * (self.right - self.left), 1)

    def y(self, percent: float) -> float:
        return round(self.bottom - percent / 100 * (self.bottom - self.top), 1)

    def published_steps(self) -> str:
        return f"M{self._steps(self.published)}H{self.right}"

    def is_on_frontier(self, point: Point) -> bool:
        return point in frontier(self.published)

    def gain_outline(self) -> str:
        """The frontiers with and without these runs. LAFS gain is the area between them."""
        ours = [
            Point("", 100 * mark.accuracy.value, mark.seconds)
            for mark in self.marks
            if mark.summary.lafs_gain
        ]
        if not ours:
            return ""
        return self._area([*self.published, *ours]) + self._area(self.published)

    def _area(self, points: Iterable[Point]) -> str:
        scored = [
            point._replace(latency_seconds=max(point.latency_seconds, MIN_SECONDS))
            for point in points
            if point.latency_seconds < MAX_SECONDS
        ]
        start, end = map(self.x, self.scored)
        return f"M{start},{self.bottom}L{self._steps(scored)}H{end}V{self.bottom}Z"

    def _steps(self, points: Iterable[Point]) -> str:
        first, *others = ((self.x(p.latency_seconds), self.y(p.accuracy)) for p in frontier(points))
        return "".join([f"{first[0]},{first[1]}", *(f"H{x}V{y}" for x, y in others)])


def plots(summaries: Sequence[Summary]) -> list[Plot]:
    """One for each tier that has an accuracy."""
    marks: dict[str, list[Mark]] = {}
    for number, each in enumerate(summaries, 1):
        if each.accuracy and each.seconds:
            marks.setdefault(each.tier, []).append(Mark(number, each, each.accuracy, each.seconds))
    return [Plot(tier, of_tier) for tier, of_tier in marks.items()]


@dataclass(frozen=True)
class Thumbnail:
    id: str
    width: int
    height: int
    url: str


@dataclass
class Thumbnails:
    """Each image stands once in the page, however many packs show it."""

    by_name: dict[str, Thumbnail] = field(default_factory=dict)
    _by_path: dict[str, Thumbnail | None] = field(default_factory=dict)

    def of(self, path: str) -> Thumbnail | None:
        if path not in self._by_path:
            self._by_path[path] = self._make(Path(path))
        return self._by_path[path]

    def _make(self, path: Path) -> Thumbnail | None:
        from PIL import Image

        try:
            screenshot = read_screenshot(path)
        except InvalidInput:
            return None
        if screenshot.name not in self.by_name:
            image, small = Image.open(io.BytesIO(screenshot.content)).convert("RGB"), io.BytesIO()
            image.thumbnail(_THUMBNAIL)
            image.save(small, "WEBP", quality=55, method=2)
            url = f"data:image/webp;base64,{base64.b64encode(small.getvalue()).decode()}"
            self.by_name[screenshot.name] = Thumbnail(f"i{len(self.by_name)}", *image.size, url)
        return self.by_name[screenshot.name]


def render(points: Sequence[OperatingPoint], figures: Figures, whole_packs: bool) -> Iterator[str]:
    """In pieces, since the packs of a few runs come to many megabytes."""
    templates = Environment(
        loader=FileSystemLoader(_TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {
        "label": tables.label,
        "titled": tables.title,
        "duration": tables.duration,
        "ability": ability_of,
        "answer_format": format_of,
        "outcome": _outcome,
        "as_json": partial(to_json, indent=2),
        "shown": list if whole_packs else _beginning,
    }
    templates.tests["empty_pack"] = lambda result: result.has_pack and not result.memory_context
    script = (_TEMPLATES / "report.js").read_text(encoding="utf-8")
    pieces = templates.get_template("report.html").generate(
        points=points,
        summaries=figures.points,
        tables=tables.tables(figures),
        caveats=tables.caveats(figures.points),
        plots=plots(figures.points),
        questions=_by_question(points),
        abilities=ABILITIES,
        keys=list(map(_keys, points)),
        thumbnails=Thumbnails(),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    return map(well_formed, pieces)


def _by_question(points: Sequence[OperatingPoint]) -> list[dict[int, Result]]:
    """Each question's results, by the number of their point."""
    questions: dict[tuple[str, str], dict[int, Result]] = {}
    for number, point in enumerate(points, 1):
        for result in point.results:
            questions.setdefault((result.question_id, result.question_text), {})[number] = result
    return list(questions.values())


def _keys(point: OperatingPoint) -> dict[str, Key]:
    """By a question's id."""
    keyed = ((Key.read(run.folder), run) for run in point.runs)
    return {each.question_id: key for key, run in keyed for each in run.results}


def _outcome(result: Result) -> str:
    if result.error is not None:
        return "error"
    if result.score is not None:
        return "correct" if result.score else "unknown" if result.is_unknown else "wrong"
    return {True: "recalled", False: "missed", None: "ungraded"}[result.evidence_recalled]


def _beginning(pack: Sequence[ContextItem]) -> list[ContextItem]:
    shown: list[ContextItem] = []
    room = PACK_CHARACTERS
    for item in pack:
        if room <= 0:
            break
        is_text = item["type"] == "text"
        shown.append({"type": "text", "value": item["value"][:room]} if is_text else item)
        room -= len(item["value"]) if is_text else PACK_CHARACTERS // 40
    return shown
