"""Write takes out as a corpus that is small enough to keep in git."""

import gzip
import io
import json
import shutil
from collections.abc import Iterable
from pathlib import Path

from PIL import Image

from corpora.recorder import Take

TRAJECTORIES = "trajectories.jsonl.gz"


def write_corpus(takes: Iterable[Take], folder: Path, *, width: int, quality: int) -> None:
    """Replace the trajectories and screenshots in `folder`. Equal screenshots share one file."""
    shutil.rmtree(folder / "screenshots", ignore_errors=True)
    paths: dict[bytes, str] = {}
    lines = []
    for take in takes:
        for state, jpeg in zip(take.trajectory["states"], take.screenshots, strict=True):
            webp = _shrink(jpeg, width, quality)
            if webp not in paths:
                paths[webp] = f"screenshots/{take.trajectory['id']}/{state['state_index']}.webp"
                _write(folder / paths[webp], webp)
            state["screenshot"] = paths[webp]
        lines.append(json.dumps(take.trajectory, ensure_ascii=False) + "\n")
    # Without a timestamp, the same takes give the same bytes and git sees no change.
    _write(folder / TRAJECTORIES, gzip.compress("".join(lines).encode(), mtime=0))


def write_question_image(take: Take, path: Path) -> None:
    """Keep a run's last screen, large enough to read."""
    _write(path, _shrink(take.screenshots[-1], width=1024, quality=50))


def _shrink(jpeg: bytes, width: int, quality: int) -> bytes:
    image = Image.open(io.BytesIO(jpeg))
    image.thumbnail((width, width), Image.Resampling.LANCZOS)
    webp = io.BytesIO()
    image.save(webp, "WEBP", quality=quality, method=6)
    return webp.getvalue()


def _write(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
