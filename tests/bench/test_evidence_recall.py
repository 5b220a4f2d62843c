import pytest

from sitelore.bench.metrics import recalled


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("Priority: LOW | high", True),
        ("Priority\\nLow_high", True),
        ("Priority: high, low", False),
        ("Priority: lower, high", False),
        ("Priority" + " filler" * 5 + " Low High", False),
        ("Priority" + " filler" * 5 + " Priority Low High", True),
        ("", False),
    ],
)
def test_phrases_stand_as_whole_words_in_order_and_near(text: str, found: bool) -> None:
    assert recalled([{"phrases": ["Priority", "Low", "High"], "within": 30}], text) == found


def test_every_group_must_be_found() -> None:
    groups = [{"phrases": [word], "within": 30} for word in ("Save", "Cancel")]
    assert recalled(groups, "Cancel or Save")
    assert not recalled(groups, "Save")
