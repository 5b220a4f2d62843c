"""Writes a store with one of everything, and reads one, through the command line and the viewer.

VERSION.zip holds `store`, as that release wrote it, and `said.json`, what it read there.
Every such store is read by this code, so the runs and notes below must stay as they are.
"""

import hashlib
import html
import os
import re
import threading
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

import httpx2

from sitelore import Memory
from tests.chat_server import ChatServer
from tests.commands import PATIENCE, sitelore
from tests.endpoint import Endpoint
from tests.paper.controller import competent
from tests.retrieval.sites import button, click, field, link, node, page, run
from tests.runs import pictured, png, write_lines
from tests.runs import run as order
from tests.serving import serving_apart

FOLDER = Path(__file__).parent
PAID = ("--method=agentrunbook-r", "--embedder-model=openai:test", "--id=a")

# Each page of the tracker has a field of its own, by which it is known whatever a screen is.
# Records, projects and routes are where a release may join or split screens.
PAGES = {
    "Aardvark": ("/", "Home"),
    "Badger": ("/issues/1", "Bug #1: Cart is empty"),
    "Cheetah": ("/issues/2", "Bug #2: Search is slow"),
    "Dingo": ("/projects/web/settings", "Settings - Web"),
    "Egret": ("/projects/api/settings", "Settings - Api"),
    "Ferret": ("/index.php?route=account", "Admin"),
    "Gecko": ("/index.php?route=report", "Admin"),
}
NOTES = {
    "Coupons expire.": ("https://shop.example/orders/new",),
    "Settings are audited.": ("/projects/api/settings", "--title=Settings - Api"),
    "This bug is a duplicate.": ("tour:2",),
    "Only admins may enter.": ("tour:5",),
}
NOTED = [  # a page's field, its state, and the note that is shown there
    ("Warranty", "b:0", "Coupons expire."),
    ("Egret", "tour:4", "Settings are audited."),
    ("Cheetah", "tour:2", "This bug is a duplicate."),
    ("Ferret", "tour:5", "Only admins may enter."),
    ("Gecko", "tour:6", "Only admins may enter."),
]


@contextmanager
def scripted_models():
    """Gives the embedder. The environment names only it, a chat model and the store."""
    kept = {k: v for k, v in os.environ.items() if not k.startswith(("SITELORE_", "OPENAI_"))}
    with Endpoint() as embedder, ChatServer(competent) as chat:
        embedder.width = 512
        threading.Thread(target=embedder.serve_forever, args=(0.01,)).start()
        ours = {"SITELORE_STORE": "store", "SITELORE_EMBEDDINGS_URL": embedder.url, **chat.env}
        try:
            with patch.dict(os.environ, kept | ours, clear=True):
                yield embedder
        finally:
            embedder.shutdown()


def write_store():
    """Returns the texts that were embedded."""
    nested = {"id": 7, "content": [{"url": "", "observation": {"text": "textbox 'Größe'"}}]}
    runs = [
        pictured(order("a", time="2026-01-01", own={"field": [1]}), Path(), 1, 2),
        order("b", "Warranty", host="outlet.example", outcome="failure"),
        _tour(),
        nested,
    ]
    with scripted_models() as embedder:
        sitelore("add", write_lines("runs.jsonl", runs), "--embedder=openai:test")
        sitelore("label", "a", "--outcome=success", "--tag=kept")
        sitelore("label", "7", "--site=Gifts")
        sitelore("site", "shop.example", "outlet.example", "--name=Shop")
        for text, (screen, *flags) in NOTES.items():
            sitelore("note", screen, text, "--author=support", *flags)
        sitelore("reindex", *PAID)
        return embedder.texts


def _tour():
    def shown(label, path, title):
        shared = () if "route" in path else (field("Name"), field("Owner"), button("Save"))
        own = field(label), field(f"{label} code"), button(f"Keep {label}")
        return page(path, title, node("form", "", "", *shared, *own), link("Next"))

    first, *rest = (shown(label, *place) for label, place in PAGES.items())
    steps = ((click("Next"), each) for each in rest)
    return run("tour", first, *steps, goal="Look around", outcome="success")


def read_store(links=None):
    """All that a user gets from `store`, as JSON. With no `links`, the viewer's own are found."""
    with (
        scripted_models(),
        serving_apart() as url,
        httpx2.Client(base_url=url, trust_env=False, timeout=PATIENCE) as viewer,
    ):
        return {
            "truth": _truth(),
            "stats": _json("stats"),
            "answers": _answers(),
            "unpaid": _json("reindex", *PAID, "--dry-run")["estimate"]["calls"],
            "links": {each: _follow(viewer, each) for each in links or _links(viewer)},
        }


def _truth():
    runs = _json("list")
    with Memory("store", create=False) as memory:
        files = [state.screenshot for each in runs for state in memory.get(each["id"]).states]
        screenshots = [file and _digest(Path(file).read_bytes()) for file in files]
    return {
        "export": sitelore("export").lines,
        "runs": runs,
        "screenshots": screenshots,
        "sites": _json("site"),
        "notes": _json("note"),
    }


def _answers():
    Path("question.png").write_bytes(png(2))
    filtered = ("--site=Shop", "--tag=kept", "--outcome=success", "--until=2026-01-01")
    asked = {
        "words": ("query", "Größe", "--site=Gifts", "--embedder=none"),
        "filtered": ("query", "new order", *filtered),
        "meaning": ("query", "gutschein"),
        "words alone": ("query", "gutschein", "--embedder=none"),
        "image": ("query", "", "--image=question.png", "--budget=300"),
        "paid": ("query", "Coupon", *PAID),
        "page": ("show", "tour:2"),
    }
    for label, state, _ in NOTED:
        asked[f"query {label}"] = ("query", label)
        asked[f"advise {label}"] = ("advise", "Look around", f"--at={state}")
    return {name: sitelore(*command).out for name, command in asked.items()}


def _links(viewer):
    """Those to one screen, state or screenshot, from the first page and what it leads to."""
    found, waiting = set(), ["/"]
    while waiting:
        addresses = re.findall(r'(?:href|src)="(/[^"#]*)', viewer.get(waiting.pop()).text)
        new = set(map(html.unescape, addresses)) - found
        found |= new
        waiting += (each for each in new if re.match(r"/(map|screens?)\?", each))
    return sorted(each for each in found if re.search(r"key=|screen=|/run\?|/screenshots/", each))


def _follow(viewer, address):
    reply = viewer.get(address, follow_redirects=True)
    if reply.headers["Content-Type"].startswith("image/"):
        return {"status": reply.status_code, "shows": [_digest(reply.content)], "notes": []}
    marks = (*PAGES, "Coupon", "Warranty", "Größe", "Look around")
    return {
        "status": reply.status_code,
        "shows": [mark for mark in marks if re.search(rf"\b{mark}\b", reply.text)],
        "notes": [note for note in NOTES if note in reply.text],
    }


def _json(*command):
    return sitelore(*command, "--json").json


def _digest(content):
    return hashlib.sha256(content).hexdigest()
