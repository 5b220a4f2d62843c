import asyncio

import pytest
from playwright.async_api import async_playwright

from sitelore.recording import record
from tests.recording.shop import QUIET_BROWSER
from tests.recording.steps import steps_of

pytestmark = pytest.mark.heavy


def test_runs_at_the_same_time_stay_apart_and_a_crash_is_stored(chromium, shop, memory):
    async def order(browser, name):
        page = await browser.new_page()
        await page.goto(f"{shop.url}/orders/new")
        async with record(page, f"Order for {name}", memory, id=name) as run:
            await page.get_by_label("Customer").fill(name)
            assert f"value='{name}'" in (await run.observe()).text
            if name == "Bob":
                raise KeyError("the agent's own bug")
            await page.get_by_role("button").click()
            run.outcome = True

    async def both():
        async with async_playwright() as playwright:
            browser = await playwright.chromium.launch(executable_path=chromium, args=QUIET_BROWSER)
            orders = (order(browser, name) for name in ("Ada", "Bob"))
            return await asyncio.gather(*orders, return_exceptions=True)

    assert [type(result) for result in asyncio.run(both())] == [type(None), KeyError]
    ada, bob = memory.get("Ada"), memory.get("Bob")
    assert steps_of(ada) == ['fill textbox "Customer" with "Ada"', 'click button "Place order"']
    assert steps_of(bob) == ['fill textbox "Customer" with "Bob"']
    assert (ada.outcome, bob.outcome) == ("success", "failure")
    assert ada.states[-1].url == f"{shop.url}/orders"
