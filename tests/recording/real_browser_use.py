"""Checks the recorder and the hook against the real browser-use, in a Python that has it.

    python -m tests.recording.real_browser_use CHROMIUM

The model is scripted. The second agent's takes its every step from the advice in its prompt.
"""

import asyncio
import json
import os
import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from sitelore import Memory
from sitelore.recording import advice_hook, record_agent
from tests.recording.shop import PASSWORD, QUIET_BROWSER, running_shop
from tests.recording.steps import steps_of

os.environ |= dict.fromkeys(
    ("ANONYMIZED_TELEMETRY", "BROWSER_USE_CLOUD_SYNC", "BROWSER_USE_VERSION_CHECK"), "false"
)

DONE = {"done": {"text": "It is ordered.", "success": True}}


class Model:
    model = model_name = name = provider = "scripted"
    _verified_api_keys = True

    def __init__(self, decide: Callable[[str], dict]) -> None:
        self.decide = decide
        self.prompts: list[str] = []

    async def ainvoke(self, messages, output_format=None, **_):
        from browser_use.llm.views import ChatInvokeCompletion

        self.prompts.append("\n".join(message.text for message in messages[1:]))
        output = {"next_goal": "Go on.", "action": [self.decide(self.prompts[-1])]}
        return ChatInvokeCompletion(completion=output_format.model_validate(output), usage=None)


def scripted(*steps: tuple[str, str, dict]) -> Model:
    """Each step has a pattern for its element's line in the prompt."""
    left = list(steps)

    def decide(prompt: str) -> dict:
        if not left:
            return DONE
        action, line, parameters = left.pop(0)
        return {action: {"index": int(re.findall(rf"\[(\d+)\]{line}", prompt)[-1]), **parameters}}

    return Model(decide)


def as_advised(prompt: str) -> dict:
    if step := re.search(r'  1\. (click|fill) .*?(?: with "(.*)")? \[(\d+)\]', prompt):
        verb, text, index = step.groups()
        target = {"index": int(index)}
        return {"click": target} if verb == "click" else {"input": target | {"text": text}}
    return DONE


@contextmanager
def chromium(url: str) -> Iterator[str]:
    with TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        flags = ["--headless", "--remote-debugging-port=0", f"--user-data-dir={profile}"]
        flags += ["--no-sandbox"] * (os.geteuid() == 0) + QUIET_BROWSER
        with subprocess.Popen([sys.argv[1], *flags, url], stderr=subprocess.DEVNULL) as browser:
            try:
                port = Path(profile, "DevToolsActivePort")
                while not (port.exists() and port.read_text()):
                    assert browser.poll() is None, "Chromium did not start"
                    time.sleep(0.1)
                yield f"http://127.0.0.1:{port.read_text().split()[0]}"
            finally:
                browser.terminate()


async def run(goal: str, url: str, model: Model, memory: Memory, **options) -> None:
    from browser_use import Agent, BrowserProfile, BrowserSession

    with chromium(url) as address:
        profile = BrowserProfile(enable_default_extensions=False)
        browser = BrowserSession(cdp_url=address, browser_profile=profile)
        agent = Agent(goal, model, browser_session=browser, use_judge=False, use_vision=False)
        await record_agent(agent, memory, max_steps=8, **options)


async def check(url: str, orders: list, memory: Memory) -> None:
    submit = ("click", r"<button[^>]*>\s*Place order", {})
    taught = scripted(
        ("input", "<input[^\n]*type=password", {"text": PASSWORD}),
        ("click", r"<a[^>]*>\s*New order", {}),
        submit,
        ("input", "<input[^\n]*customer", {"text": "Ada"}),
        submit,
    )
    options = {"id": "ada", "on_step_start": advice_hook(memory, budget=-1)}  # fails at every step
    await run("Order for Ada", f"{url}/login", taught, memory, **options)
    ada = memory.get("ada")
    assert steps_of(ada) == [
        'fill textbox "Magic word" with "REDACTED"',
        'click link "New order"',
        'click button "Place order"',
        'fill textbox "Customer" with "Ada"',
        'click button "Place order"',
        'reply "It is ordered."',
    ], steps_of(ada)
    assert PASSWORD not in json.dumps(ada.to_dict())
    assert (ada.outcome, ada.states[0].thought) == ("success", "Go on.")
    assert all(state.screenshot for state in ada.states)

    advised = Model(as_advised)
    options = {"id": "bob", "on_step_start": advice_hook(memory)}
    with patch.object(memory, "advise", wraps=memory.advise) as asked:
        await run("Order for Bob", f"{url}/orders/new", advised, memory, **options)
    taken = [(step.verb, step.name, step.value) for step in asked.call_args.kwargs["actions"]]
    assert taken == [("fill", "Customer", "Bob"), ("click", "Place order", "")], taken
    assert [name for name, _, _ in orders] == ["Ada", "Bob"], orders
    assert "Customer cannot be blank" in advised.prompts[0]
    assert [prompt.count("## Route") for prompt in advised.prompts] == [1, 1, 1]
    assert "no step is left" in advised.prompts[-1]


if __name__ == "__main__":
    with (
        TemporaryDirectory() as store,
        Memory(store, embedder="none") as memory,
        running_shop() as shop,
    ):
        asyncio.run(check(shop.url, shop.orders, memory))
