"""The pages of one site: an index, one for each screen, its workflows and its pitfalls."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from sitelore.atlas.facts import Change, Pitfall, Place, Workflow
from sitelore.pack.markdown import count, day, fenced
from sitelore.pack.runbook.text import (
    bullets,
    cited,
    code,
    file_name,
    link,
    outcomes,
    page,
    plain,
    runs,
)
from sitelore.pack.survey.findings import Finding
from sitelore.pack.survey.portrait import Portrait, Variant, portraits
from sitelore.pack.survey.site import Site
from sitelore.pack.survey.tallies import times
from sitelore.pack.trim import brief
from sitelore.page.actions import clip
from sitelore.page.sections import Section
from sitelore.search.matching import Matcher
from sitelore.search.question import read_question
from sitelore.store.backend import Haystack
from sitelore.store.records import Note

_HEADING_CHARS = 90
_OTHER_GOALS = 3
_SUPERSEDED = " Superseded by later runs."


class SitePages:
    def __init__(self, haystack: Haystack, site: Site) -> None:
        self._haystack = haystack
        self._site = site

    def all(self) -> Iterator[tuple[str, str]]:
        yield "index.md", self._index()
        yield "workflows.md", self._workflows()
        yield "pitfalls.md", self._pitfalls()
        for portrait in portraits(self._haystack, self._site, list(self._site.screens)):
            yield f"screens/{_file_of(portrait.screen.place)}", self._screen(portrait)

    def _index(self) -> str:
        site = self._site
        # By address, so that a new run moves no line.
        screens = sorted(site.screens.values(), key=lambda s: (s.place.path, s.place.title))
        return page(
            f"# {plain(site.name)}",
            f"[All sites](../index.md). Known from {runs(site.activity)}.",
            bullets(
                [
                    f"[Workflows](workflows.md): {sum(bool(w.fact.route) for w in site.workflows)}",
                    f"[Pitfalls](pitfalls.md): {len(site.pitfalls)}",
                ]
            ),
            "## Screens",
            bullets(
                f"{self._link(s.place)} at {code(s.place.path)}, {count(s.visits.runs, 'visit')}"
                + (f"; {count(s.visits.starts, 'run')} began here" if s.visits.starts else "")
                for s in screens
            ),
        )

    def _workflows(self) -> str:
        routed = [w for w in self._site.workflows if w.fact.route]
        bare = [w for w in self._site.workflows if not w.fact.route]
        return page(
            *self._opening("Workflows"),
            "Each is a goal and the steps taken, less failed actions and detours. Runs that differ "
            "only in the values that they entered count as one.",
            *(p for workflow in routed for p in self._workflow(workflow, "##")),
            "" if routed else "No run has shown one yet.",
            *_under(
                "Goals seen without steps", [p for w in bare for p in self._workflow(w, "###")]
            ),
        )

    def _workflow(self, workflow: Finding[Workflow], level: str) -> Iterator[str]:
        fact, seen = workflow.fact, workflow.seen
        heading = clip(self._site.goal(workflow), _HEADING_CHARS)
        is_told = fact.goal in (heading, "")
        yield f"{level} {plain(heading)}"
        yield f"Seen in {runs(seen)}, as in {cited(seen)}.{_SUPERSEDED * workflow.is_superseded}"
        yield fenced(fact.steps if is_told else [f"goal: {fact.goal}", *fact.steps])
        yield f"Screens: {', '.join(map(self._link, fact.places))}."
        others = [(other, tally) for other, tally in workflow.forms if other.goal != fact.goal]
        yield bullets(
            f"Also for: {plain(clip(other.goal, 2 * _HEADING_CHARS))} ({cited(tally)})"
            for other, tally in others[:_OTHER_GOALS]
        )

    def _pitfalls(self) -> str:
        paragraphs = [
            paragraph
            for place, pitfalls in self._site.pitfalls_on.items()
            for paragraph in (f"## {self._link(place)}", *_pitfalls(pitfalls))
        ]
        return page(
            *self._opening("Pitfalls"),
            "Actions that failed, did nothing, were refused or led astray, and what worked next.",
            *paragraphs or ["No run has met one yet."],
        )

    def _screen(self, portrait: Portrait) -> str:
        site, screen = self._site, portrait.screen
        place = screen.place
        changed = f" It changed on {day(screen.changed_at)}." if screen.changed_at else ""
        untold = f"Not shown: {count(portrait.untold, 'more form')} of its sections."
        return page(
            f"# {plain(site.title(place))}",
            f"On {link(site.name, '../index.md')} at {code(place.path)}. "
            f"{count(screen.visits.runs, 'visit')} (runs: {outcomes(screen.visits)}).{changed}",
            *_under("Notes", [p for note in portrait.notes for p in _note(note)]),
            "## Sections",
            f"As at {cited(screen.usual.seen)}:",
            _sections(portrait.sections),
            *_under("Ways in", self._ways(site.ways_in.get(place, []), is_inward=True)),
            *_under("Ways out", self._ways(site.ways_out.get(place, []), is_inward=False)),
            *_under("Pitfalls", list(_pitfalls(site.pitfalls_on.get(place, [])))),
            *_under("What actions change", list(_effects(site.effects_on.get(place, [])))),
            *_under("Variants", [p for variant in portrait.variants for p in _variant(variant)]),
            untold if portrait.variants and portrait.untold else "",
            *_under("Shared with other screens", [_sections(portrait.shared)]),
        )

    def _ways(self, ways: Sequence[Finding[Change]], is_inward: bool) -> list[str]:
        def entry(way: Finding[Change]) -> str:
            change = way.fact
            word, other = ("From", change.place) if is_inward else ("To", change.destination)
            steps = "; ".join(map(str, change.lead_up)) or change.action
            return (
                f"{word} {self._link(other, '')}: {plain(steps)}. {_times(way)}, "
                f"as at {cited(way.seen)}.{_SUPERSEDED * way.is_superseded}"
            )

        return [bullets(map(entry, ways))]

    def _opening(self, subject: str) -> list[str]:
        return [f"# {subject}", f"On {link(self._site.name, 'index.md')}."]

    def _link(self, place: Place, folder: str = "screens/") -> str:
        if place not in self._site.screens:  # a run came from another site, or left for one
            return plain(self._site.title(place))
        return link(self._site.label(place), folder + _file_of(place))


def _file_of(place: Place) -> str:
    return file_name(place.topic or place.title, identity=place.key) + ".md"


def _note(note: Note) -> Iterator[str]:
    yield f"Written by {plain(note.author) or 'a person'} on {note.time.date()}:"
    yield fenced([note.text])


def _under(heading: str, paragraphs: Sequence[str]) -> list[str]:
    return [f"## {heading}", *paragraphs] if any(paragraphs) else []


def _sections(sections: Iterable[Section]) -> str:
    """Every control; of long tables, lists and prose, the start."""
    nothing_asked = Matcher(read_question(""), {})
    texts = ["\n".join(brief(section.lines, nothing_asked)) for section in sections]
    return fenced(["\n\n".join(text for text, _ in groupby(texts))]) if texts else ""


def _variant(variant: Variant) -> Iterator[str]:
    showing = variant.showing
    cause = f", after {plain(showing.cause)}" if showing.cause else ""
    yield f"{variant.nature}{cause}, at {cited(showing.seen)}.{_SUPERSEDED * variant.is_superseded}"
    yield _sections(variant.sections)


def _pitfalls(pitfalls: Iterable[Finding[Pitfall]]) -> Iterator[str]:
    for pitfall in pitfalls:
        fact, seen = pitfall.fact, pitfall.seen
        yield f"### {plain(fact.action)}"
        yield (
            f"{_times(pitfall)} (runs: {outcomes(seen)}), as at {cited(seen)}."
            + _SUPERSEDED * pitfall.is_superseded
        )
        yield fenced(filter(None, [fact.trouble, fact.remedy]))


def _effects(effects: Iterable[Finding[Change]]) -> Iterator[str]:
    for effect in effects:
        yield f"### {plain(effect.fact.action)}"
        yield f"{_times(effect)}, as at {cited(effect.seen)}.{_SUPERSEDED * effect.is_superseded}"
        yield fenced([effect.fact.effect])


def _times(finding: Finding[Change] | Finding[Pitfall]) -> str:
    return f"Seen {times(finding.seen)}"
