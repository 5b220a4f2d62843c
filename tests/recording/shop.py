"""A small site with a sign-in form, a form that objects, a frame and a popup."""

import html
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs

PASSWORD = "correct-horse-7"
QUIET_BROWSER = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]

_FRAME = """<!doctype html><title>{title} - Shop</title>
<nav><a href="/orders">Orders</a> <a href="/orders/new">New order</a>
<a href="/help" target="_blank">Help</a></nav>
<main><h1>{title}</h1>{body}</main>"""
_FORM = """<form method="post" action="/orders">
<p><label>Customer <input name="customer"></label>
<p><label for="size">Size</label> <select id="size" name="size">
<option value="s">Small<option value="m">Medium<option value="l">Large</select>
<p><label><input type="checkbox" name="gift"> Gift wrap</label>
<p><button><span>Place order</span></button></form>"""
_PAGES = {
    "/login": (
        "Sign in",
        """<form method="post" action="/login"><p><label>User <input name="user"></label>
        <p><label>Magic word <input name="word" type="password"></label>
        <p><button>Sign in</button></form>""",
    ),
    "/orders/new": ("New order", _FORM),
    "/help": ("Help", '<a href="/orders">Back to the orders</a>'),
    "/widgets": (
        "Widgets",
        """<div onclick="setTimeout(() => late.hidden = false, 300)">Show more</div>
        <button id="late" hidden onclick="this.innerText = 'Pressed'">Late</button>
        <iframe title="Survey" src="/survey"></iframe>""",
    ),
    "/restless": (
        "Restless",
        """<style>@keyframes turn { to { rotate: 1turn } }</style>
        <p style="animation: turn 1s infinite">Spinner <p style="animation: turn 999s">Countdown
        <p id="ticker">Ticker</p> <p id="drawer">Shut</p>
        <button onclick="slide(drawer).then(() => drawer.innerText = 'Opened')">Open</button>
        <script>
        const slide = element => element.animate({translate: "9px"}, 400).finished;
        (async () => { for (;;) await slide(ticker); })();
        if (location.hash) setInterval(() => fetch(`/help?at=${Date.now()}`), 60);
        </script>""",
    ),
    "/survey": ("Survey", "<label>Verdict <input></label>"),
}


class Shop(ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.orders: list[tuple[str, str, bool]] = []


class _Handler(BaseHTTPRequestHandler):
    server: Shop

    def do_GET(self) -> None:
        rows = "".join(f"<li>{html.escape(name)}</li>" for name, _, _ in self.server.orders)
        self._page(*_PAGES.get(self.path, ("Orders", f"<ul>{rows}</ul>")))

    def do_POST(self) -> None:
        form = parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode())
        if self.path == "/orders":
            if "customer" not in form:
                self._page("New order", f'<p role="alert">Customer cannot be blank</p>{_FORM}')
                return
            self.server.orders.append((form["customer"][0], form["size"][0], "gift" in form))
        self.send_response(303)
        self.send_header("Location", "/orders")
        self.end_headers()

    def _page(self, title: str, body: str) -> None:
        self.send_response(200)
        self.send_header("Content-Type", "text/html; charset=utf-8")
        self.end_headers()
        self.wfile.write(_FRAME.format(title=title, body=body).encode())

    def log_message(self, *_: object) -> None:
        pass


@contextmanager
def running_shop() -> Iterator[Shop]:
    with Shop() as shop:
        threading.Thread(target=shop.serve_forever, args=(0.01,), daemon=True).start()
        yield shop
        shop.shutdown()
