import pytest

from sitelore.atlas.goals import _TOKEN, tokens


@pytest.mark.parametrize(
    ("goal", "quoted"),
    [
        ("Rename “Old plan” to «New plan»", ["Old plan", "New plan"]),
        ("Open 'Ann's list', then ‘Bob’s list’", ["Ann's list", "Bob’s list"]),
        ("Drop the “ and add “Plan”", ["Plan"]),
        ("把'甲'改为'乙'", ["甲", "乙"]),
    ],
)
def test_a_goals_quotations_are_found(goal, quoted):
    assert [token.text for token in tokens(goal) if token.is_quoted] == quoted


@pytest.mark.parametrize(
    ("opening", "closing"),
    [*zip("“‘«「`\"'", "”’»」`\"'", strict=True), ("“‘«「", "”"), ("中'", "'"), ("“a ", "”")],
)
def test_unclosed_quotations_cost_no_more_than_their_length(opening, closing):
    def characters_read(count):
        """A failed match reads as far as one that finds its closing mark at the very end."""
        goal = f"{opening * count}中{closing}"
        return sum(len(match[0]) for at in range(len(goal)) if (match := _TOKEN.match(goal, at)))

    assert 0 < characters_read(400) < 5 * characters_read(100)
