"""A password is masked though its field has no name, and the values around it are kept."""

import json
from pathlib import Path

import pytest

from sitelore import State, Trajectory
from sitelore.formats.redaction import MASK, redact
from tests.commands import sitelore

PLAIN = "swordfish"  # nothing in it tells that it is a password
MIXED = "Bulbul-47-nota"

# In each form, the field 1 is ordinary and the field 2 is for the password.
NESTED = """\
- main [ref=e3]:
  - heading "Choir" [level=1] [ref=e4]
  - generic [ref=e5]:
    - generic [ref=e6]: Takma ad
    - textbox [ref=1]: {kept}
  - generic [ref=e7]:
    - generic [ref=e8]: {label}
    - generic [ref=e9]:
      - textbox [ref=2]: {secret}
      - button [ref=e11]
  - button "Devam" [ref=e12]"""
FLAT = "- text: Nick\n- textbox [ref=1]: {kept}\n- text: {label}\n- textbox [ref=2]: {secret}"
FORMS = {
    "beside it": FLAT,
    "beside its parent": NESTED,
    "before a star, a link and a hint": FLAT.replace(
        "{label}", '{label}\n- text: "*"\n- link "Lost it?"\n- text: Use 8 letters or more.'
    ),
    "joined to a hint": FLAT.replace("{label}", "Others see this name. {label}"),
    "in a sentence": FLAT.replace("{label}", "To go on, please enter your {label} below."),
    "as a heading": FLAT.replace("text: {label}", 'heading "{label}" [level=4]'),
    "over a placeholder": FLAT.replace("[ref=2]", '"8 letters or more" [ref=2]'),
    "over an element with no role": FLAT.replace("textbox [ref=2]: {secret}", "generic [ref=2]"),
    "as a legend": FLAT.replace("text: {label}\n", 'group "{label}":\n  '),
    "after it": """\
- textbox [ref=2]: {secret}
- text: {label}
- textbox [ref=1]: {kept}
- text: Nick""",
    "after it in its box": """\
- paragraph: Welcome back
- generic [ref=e3]:
  - textbox [ref=2]: {secret}
  - generic [ref=e4]: {label}
- generic [ref=e5]:
  - textbox [ref=1]: {kept}
  - generic [ref=e6]: Nick""",
    "on the button in its box": """\
- textbox [ref=1]: {kept}
- generic [ref=e3]:
  - textbox [ref=2]: {secret}
  - button "Show {label}" [ref=e4]""",
    "in the cell before": """\
- table [ref=e3]:
  - row "Nick {kept}":
    - cell "Nick"
    - cell "{kept}":
      - textbox [ref=1]: {kept}
  - row "{label} {secret}":
    - cell "{label}"
    - cell "{secret}":
      - textbox [ref=2]: {secret}""",
    "in the cell above": """\
- table [ref=e3]:
  - row "Nick {label}":
    - cell "Nick"
    - cell "{label}"
  - row:
    - cell:
      - textbox [ref=1]: {kept}
    - cell:
      - textbox [ref=2]: {secret}""",
    "BrowserGym": """\
RootWebArea 'Choir'
\tStaticText 'Nick'
\t[1] textbox '' value='{kept}'
\t[3] LabelText ''
\t\tStaticText '{label}'
\t[2] textbox '' value='{secret}'""",
    "WebArena": """\
Tab 0 (current): Choir

[9] RootWebArea 'Choir' focused: True
\t[3] StaticText 'Nick'
\t[1] textbox '' required: False
\t\t[4] StaticText '{kept}'
\t[5] StaticText '{label}'
\t[2] textbox '' required: True
\t\t[6] StaticText '{secret}'""",
    "browser-use": """\
Page title: Choir
Nick
[1]<input value={kept} />
{label}
[3]<div />
\t[2]<input value={secret} />""",
}
LABELS = [
    *("Ваш пароль", "Şifre", "ŞİFRENİZ", "Yeni parola", "كلمة المرور", "كَلِمَة السِّر", "رمز عبور"),
    *("Salasana", "Jelszó:", "Nové heslo", "Adgangskode", "Slaptažodis", "Parolă", "Clave"),
    *("ΚΩΔΙΚΟΣ ΠΡΟΣΒΑΣΗΣ", "סיסמה", "पासवर्ड", "পাসওয়ার্ড", "รหัสผ่าน", "Kata sandi"),
    *("Mật khẩu", "Ma\u0323\u0302t kha\u0302\u0309u", "Nenosiri", "请输入密码", "პაროლი"),
]


def filled(form, secret="", kept="", label="Password"):
    return form.format(label=label, secret=secret, kept=kept)


def masked(*states):
    return redact(Trajectory("a", states)).states[-1]


def typed(form, action):
    return masked(State(form), State(action=action)).action


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
@pytest.mark.parametrize("label", ["Password", "Şifre"])
@pytest.mark.parametrize(("secret", "kept"), [(PLAIN, "second-alto"), (MIXED, "alto-2")])
def test_a_label_near_a_field_is_its_label(form, label, secret, kept):
    assert masked(State(filled(form, secret, kept, label))).text == filled(form, MASK, kept, label)
    action = "fill('1', '{}')\nfill('2', '{}')"
    empty = filled(form, label=label)
    assert typed(empty, action.format(kept, secret)) == action.format(kept, MASK)


@pytest.mark.parametrize("label", LABELS)
def test_a_label_is_read_in_many_languages(label):
    named = '- textbox "{label}" [ref=2]: {secret}'
    for form in (FLAT, named):
        page = filled(form, PLAIN, "alto-2", label)
        assert masked(State(page)).text == filled(form, MASK, "alto-2", label)


@pytest.mark.parametrize(
    "label",
    [
        *("Parole chiave", "Cerca una parola", "Palabra clave", "Šifra artikla", "Desenhar"),
        *("الرمز البريدي", "Password hint", "Token name"),
    ],
)
def test_a_label_that_only_resembles_one_is_not(label):
    page = filled(FLAT, MIXED, "alto-2", label)
    assert masked(State(page)).text == page


@pytest.mark.parametrize(
    "form",
    [NESTED, "- textbox [ref=1]: {kept}\n- textbox [ref=2]: {secret}"],
    ids=["an unknown word and an eye", "no labels"],
)
@pytest.mark.parametrize(
    ("value", "stored"),
    [(MIXED, MASK), *((value, value) for value in ("ORD-2026-17", "Oslo 7 East", "Al7@a.example"))],
)
def test_a_sign_in_form_is_known_by_its_shape_and_its_value(form, value, stored):
    page, right = (filled(form, each, "Second-Alto-2", "Mellon") for each in (value, stored))
    assert masked(State(page)).text == right


@pytest.mark.parametrize(
    "page",
    [
        "- text: Reset your password\n- textbox [ref=1]: ada@choir.example",
        '- heading "Reset your password"\n- text: Nick\n- textbox [ref=1]: Second-Alto-2',
        '- text: Nick\n- textbox [ref=1]: alto-2\n- link "Forgot password?"',
        '- text: Nick\n- textbox [ref=1]: alto-2\n- text: Password\n- button "Change"',
        "- text: Nick\n- textbox [ref=1]: Second-Alto-2\n- text: Password\n- textbox [ref=2]",
        "- paragraph: I lost my password on the train.\n- textbox [ref=1]: Try the depot",
        '- textbox "Password" [ref=2]\n- text: Password\n- textbox [ref=1]: alto-2',
        '- text: Password\n- heading "Seat"\n- textbox [ref=1]: alto-2',
        '- text: Password\n- textbox "City" [ref=1]: Oslo',
    ],
)
def test_a_field_that_is_only_near_the_word_keeps_its_value(page):
    assert masked(State(page)).text == page


@pytest.mark.parametrize(
    "action",
    [
        "fill('1', 'alto-2')\nclick('2')\nkeyboard_type('{}')",
        "fill('1', 'alto-2')\nclick('e8')\nkeyboard_type('{}')",
        "click('1')\nkeyboard_type('alto-2')\nkeyboard_press('Tab')\nkeyboard_type('{}')",
        "fill('1', 'alto-2')\npress('1', 'Tab')\nkeyboard_type('{}')",
        "page.getByRole('textbox').first().fill('alto-2'); "
        "page.getByRole('textbox').nth(1).fill('{}');",
        'page.get_by_role("textbox").last.fill("{}")',
        "page.locator('aria-ref=1').fill('alto-2'); page.locator('aria-ref=2').fill('{}');",
        "page.getByPlaceholder('Şifre').first().fill('{}');",
        "fill(\"getByRole('textbox').nth(1)\", '{}')",
    ],
)
def test_other_ways_of_reaching_the_field(action):
    assert typed(filled(NESTED), action.format(PLAIN)) == action.format(MASK)


@pytest.mark.parametrize(
    ("form", "field", "focused"),
    [
        (NESTED, "[ref={}]", "[active] [ref={}]"),
        (FORMS["BrowserGym"], "[{}] textbox '' value=''", "[{}] textbox '', focused"),
        (FORMS["WebArena"], "[{}] textbox ''", "[{}] textbox '' focused: True"),
    ],
    ids=["Playwright", "BrowserGym", "WebArena"],
)
@pytest.mark.parametrize(("number", "stored"), [(1, PLAIN), (2, MASK)])
def test_keys_go_to_the_field_that_has_the_focus(form, field, focused, number, stored):
    page = filled(form).replace(field.format(number), focused.format(number))
    assert typed(page, f"keyboard_type('{PLAIN}')") == f"keyboard_type('{stored}')"


def test_a_field_that_came_up_during_the_action_is_read_on_the_next_page():
    action = "click('7')\nfill('2', '{}')"
    last = masked(
        State('- button "Sign in" [ref=7]'), State(filled(FLAT), "", action.format(PLAIN))
    )
    assert last.action == action.format(MASK)


def test_code_that_timed_out_on_the_password_keeps_what_else_it_typed():
    code = "page.getByLabel('Nick').fill('alto-2'); page.getByLabel('Password').fill('{}');"
    failed = State(action=code.format(PLAIN), error="waiting for getByLabel('Password')")
    assert masked(State(), failed).action == code.format(MASK)


def test_a_common_password_is_masked_in_a_field_with_neither_name_nor_id():
    page = '- heading "admin"\n- text: Password\n- textbox: {}'
    assert masked(State(page.format("admin"))).text == page.format(MASK)


def test_neither_a_snapshot_nor_a_session_takes_the_password_into_the_store(store):
    session = Path("traces/session-1760000100000")
    session.mkdir(parents=True)
    Path("traces/shown.yml").write_text(filled(NESTED, "Maqam-62-oud", "alto-2", "كلمة المرور"))
    (session / "1.yml").write_text(filled(NESTED, "", "ikinci-alto", "Şifre"))
    calls = {
        "navigate": ({"url": "https://choir.example.test/"}, "- Snapshot: 1.yml"),
        "type": ({"element": "second field", "ref": "2", "text": MIXED}, ""),
    }
    (session / "session.md").write_text(
        "".join(
            f"### Tool call: browser_{tool}\n- Args\n```json\n{json.dumps(given)}\n```\n{rest}\n"
            for tool, (given, rest) in calls.items()
        )
    )
    sitelore("add", "traces/shown.yml", session)
    export = sitelore("export").out
    assert all(kept in export for kept in ("alto-2", "ikinci-alto", f"fill('2', '{MASK}'"))
    assert not any(secret in export for secret in ("Maqam", "Bulbul"))
