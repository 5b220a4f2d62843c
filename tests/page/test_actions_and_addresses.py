import pytest

from sitelore.page.actions import read_actions
from sitelore.page.address import path_pattern, title_pattern, topic
from sitelore.page.read import read_page

ELEMENTS = read_page("RootWebArea ''\n\t[a1] button 'Save'\n\t[2] combobox 'Size'").elements


@pytest.mark.parametrize(
    ("action", "expected"),
    [
        ("click('a1')", ['click button "Save"']),
        ("click(bid='a1', button='left')", ['click button "Save"']),
        ("select_option('2', ['S', 'M'])", ['select "S, M" in combobox "Size"']),
        (
            "fill(2, 'XL')\npress('2', 'Enter')",
            ['fill combobox "Size" with "XL"', 'press "Enter" on combobox "Size"'],
        ),
        ("I will save it.\n```python\nclick('a1')\n```", ['click button "Save"']),
        ("goto('https://shop.example/')", ['go to "https://shop.example/"']),
        ("click('99')", ["click an element that the snapshot lacks"]),
    ],
)
def test_actions_name_their_elements(action, expected):
    assert [str(each) for each in read_actions(action, ELEMENTS)] == expected


def test_an_action_is_never_run(tmp_path):
    read_actions(f"click(open({str(tmp_path / 'made')!r}, 'w'))", ELEMENTS)
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("https://a.example/issues/12/edit?tab=2#top", "/issues/*/edit"),
        ("https://a.example/frame/list.do%3Fid%3D7", "/frame/list.do"),
        ("https://a.example/#/orders/5", "/orders/*"),
        ("https://a.example/c/0a1b2c3d4e5f6a7b8c9d", "/c/*"),
        ("about:blank", ""),
        ("http://[broken", ""),
    ],
)
def test_urls_lose_their_ids(url, expected):
    assert path_pattern(url) == expected


def test_titles_lose_record_numbers_and_keep_product_names():
    assert title_pattern("Order REQ0010012 | Shop") == "Order * | Shop"
    assert title_pattern("Bug #7: Crash") == "Bug #*: Crash"
    assert title_pattern("Laptop 15 | Shop") == "Laptop 15 | Shop"


@pytest.mark.parametrize(
    ("path", "title", "expected"),
    [
        ("/projects/apollo/issues", "Issues - Apollo - Tracker", "Issues"),
        ("/projects/apollo/files/new", "Apollo - Tracker", "files new"),
        ("/issues/*", "Bug #*: Crash on save - Apollo - Tracker", "issues"),
        ("/item.do", "Loaner Laptop | Shop", "Loaner Laptop"),
    ],
)
def test_a_topic_names_no_project_record_or_site(path, title, expected):
    assert topic(path, title) == expected
