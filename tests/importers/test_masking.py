"""Secrets are masked wherever they stand, and little else is."""

import json
from pathlib import Path
from urllib.parse import quote_plus

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sitelore import State, Trajectory
from sitelore.formats.redaction import MASK, redact
from sitelore.page.actions import read_calls
from sitelore.page.read import parse_tree
from tests.commands import sitelore
from tests.importers import traces
from tests.importers.making.helpdesk import PASSWORD, TOKEN
from tests.runs import page, write_lines

BODY = (
    "a1B2c3D4e5F6g7H8i9J0" * 3
)  # keys are put together here, so that no scanner takes them for real
KEYS = [
    "AKIA" + "ABCDEFGH12345678",
    "AIza" + BODY[:35],
    *(start + BODY[:36] for start in ("ghp_", "github_pat_", "glpat-", "hf_", "npm_", "xoxb-")),
    *(start + BODY for start in ("sk-", "sk-ant-api03-", "sk-proj-", "sk_live_")),
    f"eyJ{BODY}.eyJ{BODY}.{BODY}",
    f"-----BEGIN RSA PRIVATE {'KEY'}-----\n{BODY}\n{BODY}\n-----END RSA PRIVATE KEY-----",
]


def signing_in(password: str, field: str = "Password", action: str | None = None) -> Trajectory:
    """A run that repeats its password in every place that it could."""
    form = page("Sign in", "User", field)
    after = f"{form}\n\t[9] alert {f'Wrong: {password}'!r}"
    states = [
        State(form, "https://a.example/login", thought=f"I will type {password}."),
        State(
            after,
            f"https://a.example/login?p={quote_plus(password)}",
            action or f"fill('11', {password!r})",
            error=f"fill({json.dumps(password)}) timed out",
        ),
    ]
    return Trajectory("a", states, f"Sign in using {password}")


def masked_text(text: str, *patterns: str) -> str:
    return redact(Trajectory("a", [State(text)]), patterns).states[0].text


def assert_masked_everywhere(run: Trajectory) -> None:
    first, second = run.states
    assert (run.goal, first.thought) == (f"Sign in using {MASK}", f"I will type {MASK}.")
    assert parse_tree(second.text).elements["9"].name == f"Wrong: {MASK}"
    assert (second.url[-11:], second.error) == (f"?p={MASK}", f'fill("{MASK}") timed out')
    assert read_calls(second.action)[-1].arguments[-1] == MASK


@given(st.text("xyzXYZ789'\"\\&%+$.*(<é密", min_size=6, max_size=20))
def test_a_typed_password_is_masked_in_all_its_spellings(password):
    masked = redact(signing_in(password))
    assert_masked_everywhere(masked)
    assert redact(masked) == masked


@pytest.mark.parametrize(
    "written",
    ["a%7Eb*c+d%2F%C3%A9", "a~b%2ac%20d/%c3%a9", "a%257Eb*c%2Bd%252F%25C3%25A9"],
    ids=["a form", "another encoder", "a redirect"],
)
def test_a_password_is_masked_however_an_address_escapes_it(written):
    run = Trajectory("a", [State(url=f"https://a.example/?m={written}&x=1")])
    assert redact(run, secrets=["a~b*c d/é"]).states[0].url == f"https://a.example/?m={MASK}&x=1"


@pytest.mark.parametrize(
    "field",
    [
        *("Confirm password *", "Passwort", "密码", "PIN", "API key"),
        *("Email password", "Password (minimum length 8)"),
    ],
)
def test_a_secret_field_is_known_by_its_name(field):
    assert_masked_everywhere(redact(signing_in("swordfish", field)))


@pytest.mark.parametrize(
    "field", ["Subject", "Token name", "Password hint", "Shipping", "PIN code"]
)
def test_other_fields_are_left_alone(field):
    run = signing_in("swordfish", field)
    assert redact(run).to_dict() == run.to_dict()


@pytest.mark.parametrize(
    "action",
    [
        "click('11')\nkeyboard_type('swordfish')",
        "I will sign in.\n```fill(bid='11', value='swordfish')```",
        "fill('#password', 'swordfish')",
        "fill('input[name=password]', 'swordfish')",
        "fill('77', 'swordfish', role='textbox', name='Password')",
    ],
)
def test_other_ways_of_typing_it(action):
    assert_masked_everywhere(redact(signing_in("swordfish", action=action)))


@pytest.mark.parametrize(
    "code",
    [
        "await page.getByLabel('User').fill('ada'); await page.getByLabel('Password').fill('{}');",
        "page.getByRole('textbox', {{ name: 'Password' }}).pressSequentially('{}', {{delay: 9}})",
        'page.get_by_role("textbox", name="Password").fill("{}")',
        "page.fill('#user', 'ada')\npage.fill('#password', '{}')",
    ],
)
@pytest.mark.parametrize("wrap", [str, "run_code({!r})".format])
def test_a_password_that_playwright_code_types(code, wrap):
    masked = redact(signing_in("swordfish", action=wrap(code.format("swordfish"))))
    assert masked.states[1].action == wrap(code.format(MASK))
    assert masked.goal == f"Sign in using {MASK}"


def test_a_password_for_a_field_that_never_came_is_known_by_the_error():
    error = 'Timeout 200ms exceeded.\nCall log:\n  - waiting for get_by_label("Password")'
    failed = State(action="fill('', 'swordfish', role='element')", error=error)
    assert "swordfish" not in redact(Trajectory("a", [State(), failed])).states[1].action


@pytest.mark.parametrize(
    ("form", "described", "is_secret"),
    [
        ('- text: "Password:"\n- textbox [ref=e1]', "", True),
        ('- textbox "••••••••" [ref=e1]', "", True),
        ('- textbox "At least 8 characters" [ref=e1]', "Password field", True),
        ("- text: Password\n- textbox [ref=e2]\n- textbox [ref=e1]", "", False),
        ('- link "Forgot password?"\n- textbox [ref=e1]', "", False),
    ],
)
def test_a_password_field_with_no_label_of_its_own(form, described, is_secret):
    typing = State(action=f"fill('e1', 'swordfish', name={described!r})")
    action = redact(Trajectory("a", [State(form), typing])).states[1].action
    assert (MASK in action) == is_secret


def test_a_password_pressed_key_by_key_is_masked_whole_and_its_letters_stay_elsewhere():
    form = page("Sign in", "Password") + "\n\t[9] textbox 'Seats' value='4'"
    actions = [None, "click('10')", *(f"keyboard_press('{key}')" for key in "a4z7q")]
    masked = redact(Trajectory("a", [State(form, action=a) for a in actions], "Buy a seat: a4z7q"))
    assert (masked.goal, masked.states[0].text) == (f"Buy a seat: {MASK}", form)
    assert {state.action for state in masked.states[2:]} == {f"keyboard_press('{MASK}')"}


@pytest.mark.parametrize("quote", [str, json.dumps])
def test_a_token_in_an_apis_reply_is_masked(quote):
    reply = '{{"access_token": "{}", "token_type": "bearer"}}'
    assert masked_text(quote(reply.format(TOKEN))) == quote(reply.format(MASK))


def test_a_variable_that_holds_a_key_is_masked():
    shown = "export AWS_SECRET_ACCESS_KEY={} DB_PASSWORD='{}' API_TOKEN=your-token-here"
    assert masked_text(shown.format(f"{BODY}/+", "hunter2222")) == shown.format(MASK, MASK)


def test_a_field_of_any_name_is_known_by_its_dots():
    run = signing_in("swordfish", "Salasana")
    record = run.to_dict()
    dotted = run.states[1].text.replace("'Salasana'", "'Salasana' value='•••••••••'")
    record["states"][1] |= {"accessibility_tree": dotted, "extra": {"typed": ["swordfish"]}}
    masked = redact(Trajectory.from_dict(record))
    assert_masked_everywhere(masked)
    assert masked.to_dict()["states"][1]["extra"] == {"typed": [MASK]}


def test_a_recorder_can_name_what_it_saw_typed():
    assert_masked_everywhere(redact(signing_in("swordfish", "Code"), secrets=iter(["swordfish"])))


def test_a_password_that_a_snapshot_shows_is_masked_though_no_action_typed_it():
    text = masked_text('- textbox "Password" [ref=e1]: swordfish\n- text: Is it swordfish?')
    assert text == f'- textbox "Password" [ref=e1]: {MASK}\n- text: Is it {MASK}?'


def test_a_password_in_the_goal_is_masked_though_it_was_never_typed():
    for goal in ("Use password: hunter22.", 'The password is "open sesame".'):
        assert redact(Trajectory("a", [State()], goal)).goal.endswith((f"{MASK}.", f'"{MASK}".'))
    plain = Trajectory(
        "a", [State()], "Change the password of user2024 and click 'Forgot password'"
    )
    assert redact(plain).goal == plain.goal


@pytest.mark.parametrize("password", ["admin", "11", "example"])
def test_a_password_that_is_also_an_ordinary_word_does_not_wreck_the_site(password):
    after = State(
        page("admin area", "Search"), "https://a.example/admin/11", f"fill('11', '{password}')"
    )
    first = State(page("Sign in", "User", "Password"), thought=f"Type {password}, go to /admin.")
    masked = redact(Trajectory("a", [first, after], f"Sign in with {password}"))
    assert (masked.goal, masked.states[1].action) == (
        f"Sign in with {MASK}",
        f"fill('11', '{MASK}')",
    )
    assert masked.states[0].thought == f"Type {MASK}, go to /admin."
    assert (masked.states[1].text, masked.states[1].url) == (after.text, after.url)


@pytest.mark.parametrize("password", ["admin", "swordfish"])
def test_the_nested_shape_is_masked_in_place(password):
    def nested(word):
        seen = {"observation": {"text": page("Sign in", "Password")}, "thoughts": f"Type {word}."}
        content = [seen, seen | {"action": f"fill('10', '{word}')"}]
        return {"id": 7, "metadata": {"original_goal": [f"Use {word}"]}, "content": content}

    assert redact(Trajectory.from_dict(nested(password))).to_dict() == nested(MASK)


@pytest.mark.parametrize("key", KEYS, ids=lambda key: key[:8])
def test_keys_are_known_by_their_shapes(key):
    assert masked_text(f"Your key: {key} (copy it)") == f"Your key: {MASK} (copy it)"
    assert masked_text("StaticText " + repr(f"Key:\n{key}")) == f"StaticText 'Key:\\n{MASK}'"


@pytest.mark.parametrize(
    "url",
    [
        "https://a.example/?access_token={}&page=2",
        "https://a.example/cb?state=x&code={}",
        "https://a.example/#id_token={}",
        "https://a.example/logout?_csrf={}",
        "https://a.example/cart;jsessionid={}?a=1",
        "https://a.example/f?X-Amz-Signature={}",
        "https://a.example/login?next=%2Ffeed%3Ftoken%3D{}%26page%3D2",
        "https://dana:{}@a.example/",
        "https://a.example/password-reset/{}/edit",
    ],
)
def test_a_token_in_an_address_is_masked_there_and_wherever_else_it_shows(url):
    masked = redact(Trajectory("a", [State(f"Copy {TOKEN}", url.format(TOKEN))])).states[0]
    assert (masked.url, masked.text) == (url.format(MASK), f"Copy {MASK}")


@pytest.mark.parametrize(
    "text",
    [
        "https://a.example/?code=NO&key=summary&page=2&q=token&sys_id=0123456789abcdef01234567",
        "https://a.example:8080/commit/0123456789abcdef0123456789abcdef01234567?u=a@b.example",
        "/docs/reset/how-to-reset-your-router-in-2024 task-management-for-large-teams-2024",
        "sk-learn-is-a-library-for-machine-learning; Bearer responsibilities",
    ],
)
def test_what_only_looks_like_a_secret_stays(text):
    assert masked_text(text) == text


def test_a_pattern_masks_its_groups_or_else_its_match():
    assert masked_text("EMP-12 pin=99", r"EMP-\d+", r"pin=(\d+)", "x*") == f"{MASK} pin={MASK}"
    assert masked_text(f"ABC {MASK}", "[A-Z]{3}") == f"{MASK} {MASK}"


def stored_text(store: Path) -> str:
    """The export, since the store compresses its records, and the store's own bytes."""
    files = (path.read_bytes() for path in store.rglob("*") if path.is_file())
    return sitelore("export").out + b"".join(files).decode("latin-1")


def test_no_secret_of_a_real_trace_reaches_the_store(store):
    failures = traces.FIXTURES.glob("*/error-context.md")
    transcripts = traces.FIXTURES.glob("transcript-*")
    paths = (*traces.HISTORIES, *traces.SESSIONS, *traces.TRACES, *transcripts, *failures)
    assert sitelore("add", *paths).out == "Added 14 runs.\n"
    text = stored_text(store)
    assert "Printer jams" in text
    assert PASSWORD[:9] not in text
    assert TOKEN not in text
    assert sitelore("add", *paths).out == "Added 0 runs, 14 unchanged.\n"


def test_masking_can_be_turned_off_and_made_up_for(store):
    sitelore("add", traces.LATEST_HISTORY, "--no-redact")
    assert PASSWORD in stored_text(store)
    sitelore("add", traces.LATEST_HISTORY, "--replace")
    sitelore("reindex")
    assert PASSWORD[:9] not in stored_text(store)


@pytest.mark.parametrize(
    ("flags", "goal"),
    [
        ([], "Sign in using swordfish"),
        (["--redact"], f"Sign in using {MASK}"),
        (["--redact-pattern", r"Sign \w+"], f"{MASK} using {MASK}"),
    ],
)
def test_trajectory_files_are_masked_only_on_request(flags, goal, memory):
    path = write_lines("runs.jsonl", [signing_in("swordfish").to_dict()])
    sitelore("add", path, *flags)
    assert memory.get("a").goal == goal
    assert sitelore("add", path, *flags).out == "Added 0 runs, 1 unchanged.\n"


@pytest.mark.parametrize(
    ("flags", "said"), [(["("], "not a regular expression"), (["x", "--no-redact"], "only one")]
)
def test_a_pattern_that_cannot_apply_stops_the_command(flags, said, store):
    assert said in sitelore("add", traces.LATEST_HISTORY, "--redact-pattern", *flags, status=1).err
    assert not store.exists()
