"""Runs the installed browser-use on the helpdesk with a scripted model, and saves its history.

Usage: python run_browser_use.py FOLDER
"""

import asyncio
import json
import os
import re
import sys
from http.server import BaseHTTPRequestHandler
from importlib.metadata import version
from pathlib import Path

from helpdesk import GOAL, PASSWORD, Helpdesk, chromium, serving

os.environ |= {
    "ANONYMIZED_TELEMETRY": "false",
    "BROWSER_USE_CLOUD_SYNC": "false",
    "BROWSER_USE_VERSION_CHECK": "false",
    "SKIP_LLM_API_KEY_VERIFICATION": "true",
}
VERSION = version("browser-use")
RELEASE = tuple(map(int, VERSION.split(".")))
CLICK, INPUT, SELECT = (
    ("click", "input", "select_dropdown")
    if RELEASE >= (0, 7, 11)
    else ("click_element_by_index", "input_text", "select_dropdown_option")
)
# Each step's plan, and its actions with a pattern for the element's line in the prompt.
SCRIPT = [
    (
        f"Sign in as dana with {PASSWORD}.",
        (INPUT, "<input[^\n]*user", {"text": "dana"}),
        (INPUT, "<input[^\n]*password", {"text": PASSWORD}),
    ),
    ("Submit the form.", (CLICK, r"<button[^>]*>\s*Sign in", {})),
    ("Open the form for a new ticket.", (CLICK, r"<a[^>]*>\s*New ticket", {})),
    ("Create the ticket.", (CLICK, r"<button[^>]*>\s*Create", {})),
    ("Close the message.", (CLICK, None, {"index": 999})),
    (
        "The subject is needed first.",
        (INPUT, "<input[^\n]*subject", {"text": "Printer jams"}),
        (SELECT, "<select", {"text": "High"}),
    ),
    ("Create the ticket.", (CLICK, r"<button[^>]*>\s*Create", {})),
    ("Report.", ("done", None, {"text": "The ticket is open.", "success": True})),
]


class Model(BaseHTTPRequestHandler):
    steps = iter(SCRIPT)

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        prompt = "\n".join(map(text_of, request["messages"][1:]))
        plan, *actions = next(self.steps)
        reasoning = {"evaluation_previous_goal": "", "memory": "", "next_goal": plan}
        output = reasoning if RELEASE >= (0, 3, 2) else {"current_state": reasoning}
        output["action"] = [{name: locate(line, prompt) | rest} for name, line, rest in actions]
        message = {"role": "assistant", "content": json.dumps(output)}
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        reply = {"choices": [{"index": 0, "message": message, "finish_reason": "stop"}]}
        self.wfile.write(json.dumps(reply).encode())

    def log_message(self, *_):
        pass


def text_of(message):
    content = message.get("content") or ""
    return content if isinstance(content, str) else "".join(p.get("text", "") for p in content)


def locate(line, prompt):
    return {"index": int(re.findall(rf"\[(\d+)\]\*?{line}", prompt)[-1])} if line else {}


def make_agent(model_url, cdp_url):
    from browser_use import Agent

    model = {"model": "scripted", "base_url": model_url, "api_key": "none"}
    if RELEASE < (0, 2):
        from browser_use import Browser, BrowserConfig
        from langchain_openai import ChatOpenAI

        browser = Browser(BrowserConfig(cdp_url=cdp_url))
        options = {"tool_calling_method": "raw", "enable_memory": False}
        return Agent(GOAL, ChatOpenAI(**model), browser=browser, **options)
    from browser_use import BrowserProfile, BrowserSession
    from browser_use.llm import ChatOpenAI

    profile = BrowserProfile(
        viewport={"width": 640, "height": 420}, enable_default_extensions=False
    )
    session = BrowserSession(cdp_url=cdp_url, browser_profile=profile)
    return Agent(GOAL, ChatOpenAI(**model), browser_session=session, use_judge=False)


async def main(folder):
    with serving(Helpdesk) as site, serving(Model) as model, chromium(f"{site}/login") as browser:
        history = await make_agent(model, browser).run(max_steps=len(SCRIPT) + 1)
        history.save_to_file(folder / f"browser-use-{VERSION}.json")


asyncio.run(main(Path(sys.argv[1])))
