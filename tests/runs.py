"""Small trajectories, made to order."""

import hashlib
import io
import json
import random
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from PIL import Image


def page(title: str, *labels: str) -> str:
    """A form with a text box for each label."""
    fields = [f"\t\t\t[{10 + n}] textbox {label!r}" for n, label in enumerate(labels)]
    head = [f"RootWebArea {title!r}", "\t[1] main ''", f"\t\t[2] heading {title!r}"]
    return "\n".join([*head, "\t\t[3] form ''", *fields, "\t\t\t[4] button 'Save'"])


def run(id: Any, word: str = "Coupon", host: str = "shop.example", **fields: Any) -> dict[str, Any]:
    """A run that saves an order form whose one special field is named `word`."""
    states = [
        {
            "url": f"https://{host}/orders/new",
            "action": None,
            "thought": f"I will fill in {word}.",
            "accessibility_tree": page("New order", "Customer", word),
        },
        {
            "url": f"https://{host}/orders",
            "action": "click('4')",
            "accessibility_tree": page("Orders", "Search") + f"\n\t\t[5] alert '{word} was saved'",
        },
    ]
    return {"id": id, "goal": f"Make an order with {word}", "states": states, **fields}


def word_for(seed: object) -> str:
    """A word of no language, which the stemmer leaves alone."""
    letters = random.Random(str(seed)).choices("bcdfghjkmnpqrvwxz", k=12)
    return "".join(letters)


def many_runs(prefix: str, count: int) -> list[dict[str, Any]]:
    return [run(f"{prefix}{n}", word_for(f"{prefix}{n}")) for n in range(count)]


def png(seed: int, size: tuple[int, int] = (64, 48)) -> bytes:
    pixels = random.Random(seed).randbytes(size[0] * size[1])
    Image.frombytes("L", size, pixels).save(content := io.BytesIO(), "PNG")
    return content.getvalue()


def pictured(record: dict[str, Any], folder: Path, *seeds: int) -> dict[str, Any]:
    """Gives the run's first states a screenshot each, saved in the folder."""
    for state, seed in zip(record["states"], seeds, strict=False):
        (folder / f"{seed}.png").write_bytes(png(seed))
        state["screenshot"] = f"{seed}.png"
    return record


def write_lines(path: Path | str, records: Iterable[Any]) -> Path:
    with Path(path).open("w", encoding="utf-8") as file:
        file.writelines(json.dumps(record) + "\n" for record in records)
    return Path(path)


def fingerprint(folder: Path) -> dict[Path, str]:
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path: hashlib.sha256(path.read_bytes()).hexdigest() for path in files}
