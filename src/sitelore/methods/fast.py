"""The default method: search, gather, rank and pack, with no language model."""

from sitelore.atlas.screens import searchable_title
from sitelore.evidence import Item
from sitelore.methods.method import Found, Method, NoOptions, Request
from sitelore.models.images import Screenshot
from sitelore.models.vectors import Vector
from sitelore.pack.build import build_items, pack_tokens
from sitelore.pack.notes import note_items
from sitelore.search.candidates import Candidates, ScreenCandidate
from sitelore.search.matching import Matcher
from sitelore.search.paths import Hop, find_path
from sitelore.search.question import Question, read_question
from sitelore.search.rank import rank
from sitelore.search.retrieve import Reach, find_hits, find_pictures, gather
from sitelore.store.backend import Haystack

_PATH_GOALS = 2
_JOINT_TOKENS = 4


class Fast(Method[NoOptions]):
    def query(self, haystack: Haystack, request: Request) -> Found:
        return Found(fast(haystack, request))


def fast(haystack: Haystack, request: Request) -> list[Item]:
    question = read_question(request.question)
    meaning = request.embed(question.core)  # which may wait for a server
    with haystack.turn():
        matcher = Matcher(question, haystack.rarity(question.weights))
        candidates = find_candidates(
            haystack, question, matcher, meaning, request.image, request.budget
        )
        return _pack(haystack, request, question, matcher, candidates)


def find_candidates(
    haystack: Haystack,
    question: Question,
    matcher: Matcher,
    meaning: Vector | None,
    image: Screenshot | None,
    budget: int,
) -> Candidates:
    reach = Reach.for_budget(budget)
    pictures = find_pictures(haystack, image)
    hits = find_hits(haystack, question, meaning, reach.hits, pictures[0][0] if pictures else None)
    candidates = gather(haystack, hits, question, matcher, pictures, reach)
    rank(haystack, candidates, question, matcher, meaning)
    return candidates


def _pack(
    haystack: Haystack,
    request: Request,
    question: Question,
    matcher: Matcher,
    candidates: Candidates,
) -> list[Item]:
    paths = _paths(haystack, candidates, question, matcher) if question.asks_how else []
    ranked = [(screen.site, screen.place) for screen in candidates.screens]
    notes = note_items(haystack, ranked, matcher.terms_in, request.budget)
    room = request.budget - (pack_tokens(notes) + _JOINT_TOKENS if notes else 0)
    items = build_items(haystack, question, matcher, candidates, paths, room, request.screenshots)
    return [*items[:1], *notes, *items[1:]]


def _paths(
    haystack: Haystack, candidates: Candidates, question: Question, matcher: Matcher
) -> list[tuple[ScreenCandidate, list[Hop]]]:
    origin = matcher.terms_in(question.origin)
    starts = {
        screen.place: matcher.weigh(origin & matcher.terms_in(searchable_title(screen.place)))
        for screen in candidates.screens
    }
    goals = candidates.screens[:_PATH_GOALS]
    found = ((goal, find_path(haystack, goal.site, goal.place, starts)) for goal in goals)
    return [(goal, path) for goal, path in found if path]
