"""Whether a quote is enough to call a question's premise false.

A reader believes a correction, so a loose one loses more than a right one gains. A list is checked
against the stored page, since the item that quotes it may be an excerpt.
"""

from collections.abc import Iterable

from sitelore.errors import SiteloreError
from sitelore.methods.assisted.quotes import Verified
from sitelore.methods.tools.recorded import find_moment
from sitelore.models.words import terms
from sitelore.page.controls import OPTIONS, SEPARATOR
from sitelore.page.lines import Kind, Line
from sitelore.page.read import Page
from sitelore.search.question import read_question
from sitelore.store.backend import Haystack

_MEMBERS = (Kind.FIELD, Kind.CONTROLS, Kind.LINKS, Kind.ROW)


def doubt_about_absence(
    haystack: Haystack, question: str, assumed: str, quote: Verified, evidence: Iterable[str]
) -> str | None:
    """Why the quote does not prove that `assumed` is missing from a list; None if it does."""
    if doubt := _doubt_about_either(question, assumed, quote):
        return doubt
    try:
        page = find_moment(haystack, str(quote.citation)).sight.page
    except SiteloreError:
        return "its page cannot be read"
    if line := _whole_line(page, quote.text):
        # Only a field's options and a table's columns end where their line does.
        is_closed = OPTIONS in line.text or line.kind is Kind.HEADER
        scope = line.text if is_closed else page.text
        elsewhere = [text for text in evidence if line.label and text.startswith(f"{line.label} (")]
    elif _has_whole_section(page, quote.text):
        scope, elsewhere = page.text, [quote.item.text]
    else:
        return "its quote is not a complete list"
    if any(_has(text, assumed) for text in (scope, *elsewhere)):
        return "what it calls missing was recorded there"
    return None


def doubt_about_conflict(question: str, assumed: str, observed: str, quote: Verified) -> str | None:
    """Why the quote does not show `observed` in place of `assumed`; None if it does."""
    if doubt := _doubt_about_either(question, assumed, quote):
        return doubt
    if not _has(quote.text, observed) or _has(assumed, observed):
        return "its quote shows nothing in place of what was assumed"
    if _has(quote.text, assumed):
        return "its quote has what it calls false"
    lists = (line for line in quote.text.split("\n") if SEPARATOR in line and line[0] != "|")
    if any(_has(line.rpartition(OPTIONS)[2], observed) for line in lists):
        return "one member of a list does not rule out another"
    subject = read_question(question).weights.keys() - set(terms(assumed))
    if subject.isdisjoint(terms(quote.text)):
        return "its quote names nothing that the question asks about"
    return None


def _doubt_about_either(question: str, assumed: str, quote: Verified) -> str | None:
    if not terms(assumed) or not set(terms(assumed)) <= set(terms(question)):
        return "the question does not assume that"
    if quote.is_superseded:
        return "later runs have superseded its quote"
    return None


def _whole_line(page: Page, quote: str) -> Line | None:
    """The list on one line of the page that the quote has every member of, and no more than it."""
    for line in (line for section in page.sections for line in section.lines):
        if OPTIONS in line.text:
            members = line.text.partition(OPTIONS)[2]
        elif line.kind in (Kind.CONTROLS, Kind.LINKS):
            members = line.text.partition(": ")[2]
        else:
            members = line.text.strip("| ") if line.kind is Kind.HEADER else ""
        if members and members in quote and quote.strip() in line.text:
            return line
    return None


def _has_whole_section(page: Page, quote: str) -> bool:
    """Whether it has all of a form's fields, a table's rows or a menu's entries."""
    for section in page.sections:
        quoted = [line for line in section.lines if line.kind in _MEMBERS and line.text in quote]
        kinds = {line.kind for line in quoted}
        if len(quoted) > 1 and quoted == [line for line in section.lines if line.kind in kinds]:
            return True
    return False


def _has(text: str, words: str) -> bool:
    return bool(terms(words)) and f" {' '.join(terms(words))} " in f" {' '.join(terms(text))} "
