import cProfile
import pstats
from textwrap import dedent

import pytest

from sitelore.page.read import read_page
from sitelore.page.sections import Zone


def page(body, title="A page"):
    lines = dedent(body).strip("\n").replace("    ", "\t").split("\n")
    return read_page("\n".join([f"RootWebArea {title!r}", *(f"\t{line}" for line in lines)]))


def lines(body):
    return [line for line in page(body).text.splitlines() if line]


def test_a_form_keeps_labels_values_states_and_options():
    assert lines(r"""
        [1] LabelText ''
            StaticText 'Subject'
        [2] textbox 'Subject' value="It's broken", required, focused
            StaticText "It's broken"
        [3] combobox 'Tracker' value='Bug', hasPopup='menu', expanded=False
            [4] option 'Bug', selected=True
            [5] option 'Feature', selected=False, disabled=True
        [6] checkbox '\uf14a Private', checked='false'
        [7] LabelText ''
            StaticText 'Private'
        [8] spinbutton 'Hours' value=3, valuemin=1, valuemax=8, readonly=True
        [9] textbox 'Notes'
        [10] radio 'Low', checked='false'
        [11] radio 'High', checked='true'
        [12] button 'Create'
        [13] button 'Cancel', disabled=True
    """) == [
        "Subject (textbox, required) = It's broken",
        "Tracker (dropdown) = Bug; options: Bug | Feature (disabled)",
        "Private (checkbox, unchecked)",
        "Hours (spinbutton, min 1, max 8, readonly) = 3",
        "Notes (textbox, empty)",
        "radio buttons: Low | High (checked)",
        "buttons: Create | Cancel (disabled)",
    ]


def test_a_label_that_says_more_than_its_field_is_kept():
    assert lines("""
        LabelText ''
            note 'Read only'
            StaticText 'Number'
        textbox 'Number' value='7'
    """) == ["Read only Number (textbox) = 7"]


def test_a_table_row_is_one_line_with_its_empty_cells():
    assert lines("""
        table ''
            row ''
                columnheader 'Name'
                columnheader 'Owner'
                columnheader 'Size'
            row ''
                cell 'see the plan'
                    link 'plan'
                cell ''
                cell '>= 5'
    """) == ["| Name | Owner | Size |", "| see the [plan] |  | >= 5 |"]


def test_a_table_that_only_lays_out_a_form_is_not_a_table():
    assert lines("""
        table ''
            row ''
                cell ''
                    heading 'Order'
                    textbox 'Quantity' value='2'
                cell 'In stock'
    """) == ["# Order", "Quantity (textbox) = 2", "In stock"]


def test_links_stay_in_their_sentence_and_menus_keep_their_levels():
    assert lines("""
        paragraph ''
            StaticText 'Read the'
            link 'terms', url='https://shop.example/terms'
            StaticText 'first.'
        list ''
            listitem ''
                link 'Settings'
                list ''
                    listitem ''
                        link 'General'
                    listitem ''
                        link 'Webhooks'
            listitem ''
                link 'Wiki'
    """) == ["Read the [terms] first.", "links: Settings > General | Webhooks", "link: Wiki"]


def test_sections_know_frame_content_dialog_and_message():
    sections = page("""
        navigation ''
            link 'Home'
        main ''
            alert ''
                StaticText 'Saved'
            navigation ''
                link 'Next page'
        dialog 'Confirm', modal=True
            button 'OK'
    """).sections
    assert [(section.zone, section.text) for section in sections] == [
        (Zone.FRAME, "link: Home"),
        (Zone.MESSAGE, "alert:\nSaved"),
        (Zone.CONTENT, "link: Next page"),
        (Zone.OVERLAY, "dialog Confirm (modal):\nbutton: OK"),
    ]


def test_the_title_of_a_frame_that_fills_the_page_beats_the_lagging_outer_one():
    framed = """
        main ''
            [a] Iframe 'Content'
                RootWebArea 'New order'
    """
    assert page(framed, title="Still loading").title == "New order"


def test_a_title_that_is_only_the_sites_name_gains_the_heading():
    assert page("heading 'Search results'", title="Shop").title == "Search results | Shop"


@pytest.mark.parametrize(
    "text", ["Just some words.\nAnd <b>more</b>, [1] of them.", "- link the cart\n- pay", "[[[['"]
)
def test_text_in_no_known_grammar_is_kept_as_it_is(text):
    assert read_page(text).text == text


def test_nesting_of_any_depth_keeps_its_text():
    nested = (f"{chr(9) * depth}group 'level {depth}.'" for depth in range(1, 3000))
    text = read_page("\n".join(["RootWebArea ''", *nested])).text
    assert all(f"level {depth}." in text for depth in range(1, 3000))


def named_cell(name, links):
    return "\n".join([f"cell {name!r}", *(f"    link {link!r}" for link in links)])


@pytest.mark.parametrize(
    ("name", "links", "expected"),
    [
        ("10 and 1 more", ["10", "1"], "[10] and [1] more"),
        ("10 and 1 and 2 more", ["2", "10", "1"], "[10] and [1] and [2] more"),
        ("Edit of Ann: Edit", ["Ann", "Edit"], "Edit of [Ann]: [Edit]"),
        ("Ann met Ann", ["Ann", "Ann"], "[Ann] met Ann"),
        ("See [Ann] now", ["Ann"], "See [Ann] now"),
    ],
)
def test_a_name_that_says_more_than_its_links_holds_them(name, links, expected):
    assert lines(named_cell(name, links)) == [expected]


@pytest.mark.parametrize("order", [list, reversed])
def test_the_calls_to_read_a_named_cell_grow_with_its_links(order):
    def calls(count):
        # Lines that were read before are cached, so each page has its own.
        links = [f"{order.__name__}{count}item{number}x" for number in range(count)]
        with cProfile.Profile() as profile:
            (line,) = lines(named_cell(f"{' '.join(links)} order", order(links)))
        assert line.count("[") == count
        return pstats.Stats(profile).total_calls

    assert calls(400) < 5 * calls(100)
