"""The default method, with no language model: retrieve, features, score and select, then a pack."""

from sitelore.atlas.screens import searchable_title
from sitelore.methods.method import Found, Method, NoOptions, Request
from sitelore.pack.build import build_items, pack_tokens
from sitelore.pack.notes import note_items
from sitelore.search.candidates import Candidates
from sitelore.search.features import features
from sitelore.search.paths import Hop, find_path
from sitelore.search.question import Cue, Question, read_question
from sitelore.search.retrieve import Reach, retrieve
from sitelore.search.score import Scores, confidence, fitted_weights, score, signs
from sitelore.search.select import RankedScreen, Ranking, select
from sitelore.store.backend import Haystack

NOTHING_MATCHES = "Nothing matches: the memory holds no page, action or task like this."
WEAK_MATCH = "A weak match: what follows may well not be about this."

_WEAK = 0.25  # a confidence
_ALIKE = 0.3  # a cosine; texts with nothing in common have less
_BY_CHANCE = 0.1  # and so much more for the likest of a full set of candidates
_FULL_SET = 150
_KNOWN = 0.25  # the share of a question's words that the memory has seen at all
_PATH_GOALS = 2
_JOINT_TOKENS = 4
_WARNING_TOKENS = 20


class Fast(Method[NoOptions]):
    def query(self, haystack: Haystack, request: Request) -> Found:
        return fast(haystack, request)


def fast(haystack: Haystack, request: Request) -> Found:
    question = read_question(request.question)
    meaning = question.meaning(request.embed)  # which may wait for a server
    with haystack.turn():
        reach = Reach.for_budget(request.budget)
        candidates = retrieve(haystack, question, meaning, reach, request.image)
        scores, ranking = rank(candidates, question)
        found = signs(scores, candidates.matcher, request.budget)
        is_pictured = any(screen.is_pictured for screen in ranking.screens)
        has_words = candidates.word_scores or candidates.mentions
        by_chance = _BY_CHANCE * min(len(scores.chances) / _FULL_SET, 1)
        has_meaning = found["meaning"] >= _ALIKE + by_chance
        if not (is_pictured or has_words or has_meaning):
            return Found([], (NOTHING_MATCHES,), confidence=0)
        sureness = confidence(found, scores.weights)
        is_foreign = found["words known"] < _KNOWN and not has_meaning
        is_weak = (sureness < _WEAK or is_foreign) and not is_pictured
        room = request.budget - _WARNING_TOKENS * is_weak
        pages = [(each.lead.screen.site, each.lead.place) for each in ranking.screens]
        notes = note_items(haystack, pages, ranking.matcher.terms_in, room)
        room -= pack_tokens(notes) + _JOINT_TOKENS if notes else 0
        paths = _paths(haystack, ranking, question) if Cue.HOW in question.cues else []
        items = build_items(haystack, question, ranking, paths, max(room, 0), request.screenshots)
    return Found([*items[:1], *notes, *items[1:]], (WEAK_MATCH,) * is_weak, confidence=sureness)


def rank(candidates: Candidates, question: Question) -> tuple[Scores, Ranking]:
    scores = score(features(candidates, question), fitted_weights(bool(candidates.cosines)))
    return scores, select(candidates, scores, question)


def _paths(
    haystack: Haystack, ranking: Ranking, question: Question
) -> list[tuple[RankedScreen, list[Hop]]]:
    matcher = ranking.matcher
    origin = matcher.terms_in(question.origin)
    starts = {
        screen.lead.place: matcher.weigh(
            origin & matcher.terms_in(searchable_title(screen.lead.place))
        )
        for screen in ranking.screens
    }
    found = (
        (goal, find_path(haystack, goal.lead.screen.site, goal.lead.place, starts))
        for goal in ranking.screens[:_PATH_GOALS]
    )
    return [(goal, path) for goal, path in found if path]
