"""A page's own punctuation is never taken for the notation of its lines."""

from sitelore.atlas.screens import control_shape, see
from sitelore.page.diff import compare
from sitelore.page.lines import Control, Controls, Field, Heading, Row, Text
from sitelore.page.text import members, text_of


def lines(*nodes):
    return see("https://shop.test/", "\n\t".join(["RootWebArea 'A page'", *nodes])).lines


def test_a_label_with_an_equals_sign_stays_required_in_its_layout():
    [field] = lines("[1] textbox 'Formula a = b' value='7', required")
    assert field == Field("textbox", "Formula a = b", "7", ("required",))
    assert control_shape(field) == "Formula a = b (required)"


def test_a_value_cannot_pose_as_options_or_a_state():
    [field] = lines("[1] textbox 'Note' value='(expanded); options: a | b'")
    assert control_shape(field) == "Note"


def test_a_button_with_a_bar_is_one_button():
    [run] = lines("[1] button 'A | B'", "[2] button 'C'")
    assert run == Controls((Control("button", "A | B"), Control("button", "C")))
    assert text_of(run) == "buttons: A | B | C"


def test_a_cell_with_a_bar_is_one_cell():
    [row] = lines("[1] row ''", "\t[2] cell 'a | b'", "\t[3] cell 'c'")
    assert isinstance(row, Row)
    assert members(row) == ["a | b", "c"]


def test_brackets_in_prose_are_no_link():
    prose, heading = lines(
        "StaticText 'See [1] and'",
        "[1] link 'the [old] notes'",
        "[2] heading 'Home'",
        "\t[3] link 'Home'",
    )
    assert prose == Text(("See [1] and ", Control("link", "the [old] notes")))
    assert heading == Heading((Control("link", "Home"),))


def test_a_link_is_not_found_inside_another():
    [prose] = lines(
        "[1] paragraph 'Due: Bug #36, Bug #3'", "\t[2] link 'Bug #36'", "\t[3] link 'Bug #3'"
    )
    assert text_of(prose) == "Due: [Bug #36], [Bug #3]"


def test_pages_that_read_the_same_are_equal():
    closed, plain = lines("[1] button 'More', expanded=False"), lines("[1] button 'More'")
    assert closed == plain
    assert not compare(closed, plain)
