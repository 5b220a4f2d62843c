"""A small helpdesk for real agents to work on, and a browser that can reach nothing else."""

import html
import subprocess
import tempfile
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs

PASSWORD = "tr0ub4dor&3"
TOKEN = "9f8e7d6c5b4a39281706f5e4"
GOAL = f"Sign in as dana with the password {PASSWORD} and open a High ticket about the printer"

PAGE = """<!doctype html><title>{title} - Helpdesk</title>
<nav><a href="/tickets">Tickets</a> <a href="/tickets/new">New ticket</a></nav>
<main><h1>{title}</h1>{body}</main>"""
SIGN_IN = """<form method="post" action="/login">
<p><label>Username <input name="user"></label>
<p><label>Password <input name="password" type="password"></label>
<p><button>Sign in</button></form>"""
FORM = """<form method="post" action="/tickets" novalidate>
<p><label for="subject">Subject</label> <input id="subject" name="subject" required>
<p><label for="priority">Priority</label> <select id="priority" name="priority">
<option>Low<option selected>Normal<option>High</select>
<p><label><input type="checkbox" name="notify" checked> Notify me: by e-mail</label>
<p><button>Create</button> <button disabled>Save draft</button></form>"""


class Helpdesk(BaseHTTPRequestHandler):
    def do_GET(self):
        if self.path.startswith("/tickets/new"):
            self.page("New ticket", FORM)
        elif self.path.startswith("/tickets"):
            rows = "".join(f"<tr><td>{s}<td>{p}" for s, p in self.server.tickets)
            self.page("Tickets", f"<table><tr><th>Subject<th>Priority{rows}</table>")
        else:
            self.page("Sign in", SIGN_IN)

    def do_POST(self):
        form = parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode())
        if self.path == "/login":
            is_right = form.get("password") == [PASSWORD]
            self.redirect(f"/tickets?session_token={TOKEN}" if is_right else "/login")
        elif "subject" in form:
            self.server.tickets.append([html.escape(form[k][0]) for k in ("subject", "priority")])
            self.redirect("/tickets")
        else:
            self.page("New ticket", f'<p role="alert">Subject cannot be blank</p>{FORM}')

    def page(self, title, body):
        self.send_response(200)
        self.send_header("Content-Type", "text/html; charset=utf-8")
        self.end_headers()
        self.wfile.write(PAGE.format(title=title, body=body).encode())

    def redirect(self, path):
        self.send_response(303)
        self.send_header("Location", path)
        self.end_headers()

    def log_message(self, *_):
        pass


@contextmanager
def serving(handler):
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        server.tickets = [["VPN drops at noon", "Normal"]]
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@contextmanager
def chromium(url):
    """Gives the address of the browser's debugging port."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        flags = [
            *("--headless", "--no-sandbox", "--window-size=640,560", "--remote-debugging-port=0"),
            *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
            f"--user-data-dir={profile}",
        ]
        with subprocess.Popen(["chromium", *flags, url], stderr=subprocess.DEVNULL) as browser:
            try:
                port = Path(profile, "DevToolsActivePort")
                while not (port.exists() and port.read_text()):
                    assert browser.poll() is None, "Chromium did not start"
                    time.sleep(0.1)
                yield f"http://127.0.0.1:{port.read_text().split()[0]}"
            finally:
                browser.terminate()
