"""Checks the recorder against the real BrowserGym, in a Python that has it.

python -m tests.recording.real_browsergym CHROMIUM
"""

import sys
from contextlib import suppress
from tempfile import TemporaryDirectory

from browsergym.core import _get_global_playwright
from browsergym.core.env import BrowserEnv
from browsergym.core.task import AbstractBrowserTask
from playwright.sync_api import BrowserType

from sitelore import Memory
from sitelore.page.read import read_page
from sitelore.recording import record, record_env
from tests.recording.shop import QUIET_BROWSER, Shop, running_shop
from tests.recording.steps import steps_of


def use_own_chromium() -> None:
    """BrowserGym's chat window takes no launch options."""
    launch = BrowserType.launch
    own = {"executable_path": sys.argv[1], "args": ["--headless=new", *QUIET_BROWSER]}
    BrowserType.launch = lambda self, **given: launch(self, **given | own)


def check(shop: Shop, memory: Memory) -> None:
    customers = iter(("Ada", "Bob", "Cy"))

    class Order(AbstractBrowserTask):
        def setup(self, page):
            self.customer = next(customers)
            page.goto(f"{shop.url}/orders/new")
            return f"Order for {self.customer}", {}

        def validate(self, page, chat_messages):
            is_done = any(name == self.customer for name, _, _ in shop.orders)
            return float(is_done), is_done, "", {}

    with suppress(KeyError), record_env(BrowserEnv(Order), memory, id="order") as env:
        env.reset()
        ids = {node.name: key for key, node in read_page(env.observe().text).elements.items()}
        env.think("The button comes last.")
        env.step("click('no such id')")
        env.step(f"fill({ids['Customer']!r}, 'Ada')")
        env.step(f"click({ids['Place order']!r})")

        observation, _ = env.reset()
        for _ in range(2):
            step = memory.advise(observation["goal"], env.observe()).steps[0]
            arguments = (step.element, step.value) if step.value else (step.element,)
            env.step(f"{step.verb}({', '.join(map(repr, arguments))})")

        env.reset()
        raise KeyError("the agent's own bug")

    ada, bob, cy = map(memory.get, ("order", "order-2", "order-3"))
    assert steps_of(bob) == ['fill textbox "Customer" with "Bob"', 'click button "Place order"']
    assert [run.outcome for run in (ada, bob, cy)] == ["success", "success", "failure"]
    assert (ada.goal, ada.states[0].thought) == ("Order for Ada", "The button comes last.")
    assert "no such id" in ada.states[1].error
    assert all(state.screenshot for state in ada.states)


def check_page(shop: Shop, memory: Memory) -> None:
    """The `record` extra allows the Playwright that BrowserGym pins."""
    page = _get_global_playwright().chromium.launch().new_page()
    page.goto(f"{shop.url}/orders/new")
    with record(page, "Order for Di", memory, id="di"):
        page.get_by_label("Customer").fill("Di")
    assert steps_of(memory.get("di")) == ['fill textbox "Customer" with "Di"']


if __name__ == "__main__":
    use_own_chromium()
    with (
        TemporaryDirectory() as store,
        Memory(store, embedder="none") as memory,
        running_shop() as shop,
    ):
        check(shop, memory)
        check_page(shop, memory)
