"""ARIA snapshots and browser-use's pages end in the same compact form as BrowserGym's trees."""

import pytest

from sitelore.page.read import read_page

SAME_FORM = {
    "browsergym": """RootWebArea 'Your cart'
\t[1] textbox 'City' value='Oslo', disabled=True
\t[2] checkbox 'Gift: wrap it', checked='false'
\t[3] button 'Pay "now"'""",
    "aria": """- Page Title: Your cart
- textbox "City" [disabled] [ref=1]: Oslo
- 'checkbox "Gift: wrap it" [ref=2]'
- button "Pay \\"now\\"" [ref=3] [cursor=pointer]""",
    "browser-use": """Page title: Your cart
[Start of page]
|SHADOW(open)|*[1]<input placeholder=City value=Oslo disabled=true />
[2]<input type=checkbox aria-label=Gift: wrap it value=on />
[3]<button />
\tPay "now"
[End of page]""",
    "webarena": """Tab 0 (current): Your cart

[1] textbox 'City' disabled: True required: False
\t[8] StaticText 'Oslo'
[2] checkbox 'Gift: wrap it' checked: false
[3] button 'Pay "now"'""",
}


@pytest.mark.parametrize("grammar", SAME_FORM)
def test_one_form_reads_the_same_in_every_grammar(grammar):
    page = read_page(SAME_FORM[grammar])
    assert page.title == "Your cart"
    assert page.text.splitlines() == [
        "City (textbox, disabled) = Oslo",
        "Gift: wrap it (checkbox, unchecked)",
        'button: Pay "now"',
    ]
    assert page.elements["3"].role == "button"


@pytest.mark.parametrize(
    ("snapshot", "text"),
    [
        ('- link "Cart":\n  - /url: /cart', "link: Cart"),
        ("- textbox [ref=e1]:\n  - /placeholder: Search", "Search (textbox, empty)"),
        ("- 'button \"It''s: on\" [pressed]'", "button: It's: on (pressed)"),
        ('- checkbox "All" [checked=mixed]', "All (checkbox, partly checked)"),
        ('- heading "A" [level=1]\n- text: "caf\\xe9\\nau lait"', "# A\ncafé au lait"),
        ('- link "a"\n- link /docs/ [ref=e2]', "links: a | /docs/"),
        (
            '- iframe [ref=e1]:\n  - /baseURI: about:blank\n  - button "In [a] frame" [ref=f1e2]',
            "button: In [a] frame",
        ),
        (
            '---\n# Checked\n- link "Bug #1" # the first\n- list:\n\t- text: "a #2"',
            "link: Bug #1\na #2",
        ),
        ('- button "Whole"\n- button "Cut sh', 'button: Whole\nbutton "Cut sh'),
    ],
)
def test_aria_snapshots(snapshot, text):
    assert read_page(snapshot).text == text


def test_a_dropdown_that_browser_use_shortened_does_not_pass_for_whole():
    parts = "(name=Toggle,role=button),(name=Options,role=listbox,count=9,options=A|B (new))"
    page = read_page(f"Size\n[4]<select id=s compound_components={parts} />")
    assert page.text == "Size (dropdown); options: A | B (new) | … 7 more not recorded"


def test_a_page_that_goes_on_below_the_viewport_does_not_pass_for_whole():
    page = read_page(SAME_FORM["browser-use"].removesuffix("[End of page]"))
    assert "only the part of this page near the viewport" in page.text


def test_older_browser_use_pages_have_their_text_in_the_tag():
    assert (
        read_page("[0]<a >Home />\n*[1]*<button type='submit'>Go />").text
        == "link: Home\nbutton: Go"
    )
