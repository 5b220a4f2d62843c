"""What code lets stand of a model's brief."""

import pytest

from sitelore.evidence import Citation, Item
from sitelore.methods.assisted.brief import verify
from tests.assisted.tracker import PRIORITIES, claim, item_with, new_issue
from tests.retrieval.sites import dropdown, page, run

SUBJECT = "Subject (textbox, required, empty)"
FIELDS = f"{SUBJECT}\n{PRIORITIES}\nDue date (textbox, empty)"
LIST, CONFLICT = "complete list", "conflicting observation"
URGENT = "Which priority of a new issue comes after Urgent?"
OWNER = "What is the default of the Owner field of a new issue?"
OPTIONAL = "The subject of a new issue is optional. What is used if I leave it out?"


@pytest.fixture
def briefed(tracker, chat_server):
    def query(question, draft):
        chat_server.script({"screens": [], "searches": ["new issue"]}, draft)
        return tracker.query(question, method="guided")

    return query


def correcting(assumed, basis, quote, observed=""):
    def draft(request):
        quoted = {"item": item_with(request, quote), "text": quote}
        correction = {"assumed": assumed, "basis": basis, "quote": quoted, "observed": observed}
        return {
            "correction": correction | {"statement": "NOT SO"},
            "verdict": "premise contradicted",
        }

    return draft


def test_an_invented_quote_goes_with_its_claim(briefed):
    def draft(request):
        half_true = claim(request, "HALF TRUE", SUBJECT)
        half_true["quotes"].append({"item": 1, "text": "Subject (textbox, optional)"})
        claims = [
            claim(request, "Three priorities.", PRIORITIES),
            claim(request, "INVENTED", "options: Low | Urgent", beside=PRIORITIES),
            {"statement": "NO SUCH ITEM", "quotes": [{"item": 99, "text": PRIORITIES}]},
            {"statement": "ITEM ZERO", "quotes": [{"item": 0, "text": "Tracker"}]},
            {"statement": "UNQUOTED", "quotes": []},
            claim(request, "MISPLACED", PRIORITIES, beside="## Workflow"),
            half_true,
        ]
        return {"claims": claims, "verdict": "supported"}

    pack = briefed("How do I file a bug with a priority?", draft)
    dropped = [each["statement"] for each in pack.details["dropped"]]
    assert len(dropped) == 6
    assert not any(words in str(pack) for words in (*dropped, "Urgent", "optional"))
    assert pack.items[0].text.startswith("## Brief: supported")
    assert "6 claims failed a check" in pack.items[0].text


def test_support_falls_with_the_leading_claim(briefed):
    def draft(request):
        invented = claim(request, "Blocker.", "Urgent | Blocker", beside=PRIORITIES)
        return {
            "claims": [invented, claim(request, "It is required.", SUBJECT)],
            "verdict": "supported",
        }

    assert briefed(URGENT, draft).details["verdict"] == "near match only"


@pytest.mark.falls_back
def test_a_brief_with_no_true_quote_is_nonsense(tracker, briefed):
    invented = {"statement": "Blocker.", "quotes": [{"item": 1, "text": "Urgent | Blocker"}]}
    pack = briefed(URGENT, {"claims": [invented], "verdict": "supported"})
    assert "true quote" in pack.failure
    assert pack.items == tracker.query(URGENT).items


def test_not_found_keeps_the_evidence_and_claims_no_absence(briefed):
    pack = briefed(URGENT, {"verdict": "not found"})
    assert "proves no absence" in pack.items[0].text
    assert PRIORITIES in str(pack)
    assert pack.failure is None


@pytest.mark.parametrize(
    ("question", "correction"),
    [
        (URGENT, ("Urgent", LIST, PRIORITIES)),
        (URGENT, ("Urgent", LIST, "Low | Normal | High")),
        (OWNER, ("Owner", LIST, FIELDS)),
        (OPTIONAL, ("optional", CONFLICT, SUBJECT, "required")),
    ],
)
def test_a_correction_that_stands_leads(briefed, question, correction):
    brief = briefed(question, correcting(*correction)).items[0].text
    assert brief.startswith("## Brief: premise contradicted")
    assert "NOT SO\n  > " in brief


@pytest.mark.parametrize(
    ("question", "correction", "reason"),
    [
        (URGENT, ("Urgent", LIST, "Low | Normal"), "not a complete list"),
        (OWNER, ("Owner", LIST, f"{SUBJECT}\n{PRIORITIES}"), "not a complete list"),
        (OWNER, ("Owner", LIST, "# New issue"), "not a complete list"),
        ("Is High a priority?", ("High", LIST, PRIORITIES), "was recorded there"),
        ("Is there a priority?", ("Urgent", LIST, PRIORITIES), "does not assume"),
        (URGENT, ("", LIST, PRIORITIES), "does not assume"),
        (OPTIONAL, ("optional", CONFLICT, SUBJECT, "mandatory"), "nothing in place"),
        (OPTIONAL, ("subject", CONFLICT, SUBJECT, "required"), "has what it calls false"),
        (OPTIONAL, ("optional", CONFLICT, "Due date (textbox", "textbox"), "names nothing"),
        (URGENT, ("Urgent", CONFLICT, PRIORITIES[:-7], "Normal"), "one member of a list"),
    ],
)
def test_a_loose_correction_is_downgraded(briefed, question, correction, reason):
    pack = briefed(question, correcting(*correction))
    assert pack.items[0].text.startswith("## Brief: near match only")
    assert pack.details["drafted_verdict"] == "premise contradicted"
    assert reason in pack.details["dropped"][0]["reason"]
    assert "NOT SO" not in str(pack)


def test_the_verdict_alone_contradicts_nothing(briefed):
    def draft(request):
        return {"claims": [claim(request, "Three.", PRIORITIES)], "verdict": "premise contradicted"}

    assert briefed(URGENT, draft).details["verdict"] == "near match only"


def test_a_list_is_no_proof_if_a_variant_has_the_thing(tracker, briefed):
    longer = dropdown("Priority", "Minor", "Urgent")
    tracker.insert(run("admin", page("/issues/new", "New issue - Tracker", longer)))
    tracker.insert(run("again", new_issue()))
    pack = briefed(URGENT, correcting("Urgent", LIST, PRIORITIES))
    assert pack.details["verdict"] == "near match only"


def test_an_excerpt_of_a_table_is_not_complete(briefed):
    def draft(request):
        rows = [line for line in request.text.split("\n") if line.startswith("| Person ")]
        return correcting("Zebedee", LIST, "\n".join(rows[:2]))(request)

    pack = briefed("At which desk is the person Zebedee among our people?", draft)
    assert pack.details["dropped"][0]["reason"] == "its quote is not a complete list"


@pytest.mark.parametrize(
    ("statement", "stays"),
    [
        ("I cannot access your environment.", False),
        ("Say that you do not have access to the instance.", False),
        ("We don’t have access to it.", False),
        ("There is no access to the live site.", False),
        ("Tell the user that you lack access.", False),
        ("Reporters cannot access the priority field.", True),
        ("The State list has no Access denied option.", True),
        ("We found no Accessories category.", True),
    ],
)
def test_the_brief_never_pleads_lack_of_access(briefed, statement, stays):
    def draft(request):
        claims = [claim(request, each, PRIORITIES) for each in ("Three.", statement)]
        return {"claims": claims, "verdict": "supported"}

    assert (statement in str(briefed(URGENT, draft))) == stays


SCREEN = Item(
    kind="screen",
    text="## Screen\nat a:1\n```\nIt’s 30 days (unchecked)\n[… 2 more rows]\n"
    "-- variant at a:10, differs from a:1 in:\nNew\n"
    "-- superseded, last seen 2026 at b:2, has:\nOld\n```",
    citations=(Citation("a", 1), Citation("a", 10), Citation("b", 2)),
)


@pytest.mark.parametrize(
    "quote", ["3", "checked", "", " | ", "[… 2 more rows]", "30 (unchecked)", ".*"]
)
def test_what_is_no_quote(quote):
    assert verify(quote, SCREEN) is None


def test_a_quote_is_given_as_recorded_with_the_state_that_showed_it():
    found = [verify(quote, SCREEN) for quote in ("IT'S  30\ndays", "New", "Old")]
    assert [(each.text, str(each.citation), each.is_superseded) for each in found] == [
        ("It’s 30 days", "a:1", False),
        ("New", "a:10", False),
        ("Old", "b:2", True),
    ]
