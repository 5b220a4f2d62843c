"""The report as one HTML page that needs no other file and no network."""

import base64
import hashlib
import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from sitelore.bench.files import to_json
from sitelore.bench.points import OperatingPoint
from sitelore.bench.records import ContextItem, Result
from sitelore.bench.report import tables
from sitelore.bench.report.figures import Figures
from sitelore.bench.report.plot import plots
from sitelore.bench.report.summary import ABILITIES, ability_of, format_of
from sitelore.errors import InvalidInput
from sitelore.models.images import read_screenshot
from sitelore.trajectory import well_formed

PACK_CHARACTERS = 40_000

_TEMPLATES = Path(__file__).with_name("templates")
_THUMBNAIL = (720, 720)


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
    script = (_TEMPLATES / "report.js").read_text(encoding="utf-8")
    pieces = templates.get_template("report.html").generate(
        points=points,
        summaries=figures.points,
        tables=tables.tables(figures),
        caveats=tables.caveats(figures.points),
        plots=plots(figures.points),
        questions=_by_question(points),
        abilities=ABILITIES,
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
