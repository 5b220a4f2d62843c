"""Whether a goal asks for known tasks: which ones, in what order, and with what values.

A route may write to the site, so every word of both goals must be accounted for. A goal that is
merely like a known one gets a guess.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache

from sitelore.atlas.goals import Phrases
from sitelore.methods.advice.scripts import Repertoire, Script
from sitelore.methods.advice.values import Binding, Goal, bind, slots_of
from sitelore.methods.advice.wording import (
    CHANGE,
    CREATE,
    DECISIVE,
    EXACT,
    IDLE,
    LIGHT,
    NAMING,
    PREPOSITIONS,
    QUESTIONS,
    VAGUE,
    VIEW,
    Senses,
    at_odds,
    is_vague,
    senses,
    senses_in,
    senses_of,
)
from sitelore.models.vectors import Vector

Embed = Callable[[str], Vector | None]

_MAX_ERRANDS = 8
_SYNONYM = 0.55  # the cosine of two words
_PARAPHRASE = 0.7  # and of two wordings, one of which has a few words more
_SPARE_WORDS = 2
_STEM = 4  # letters, as "repo" shares with "repository"
_JOINTS = (",", ";", ".", "and", "then")
_UNMET = 10  # what a clause that is left undone costs, in words that differ


@dataclass(frozen=True, eq=False)
class Fit:
    """`values` are by blank. One is absent where the goal does not give it."""

    script: Script
    values: dict[int, str]
    unmet: tuple[str, ...] = ()  # clauses of the goal that the script does not see to
    cost: float | None = None  # how far the wordings differ; None if they ask for different things

    def adapt(self, text: str) -> str:
        """Text of the known run, with the new values in place of its own."""
        known = self.script.run.values
        swaps = {known[n].lower(): new for n, new in self.values.items() if new != known[n]}
        return Phrases(*swaps).replace(text, lambda old: swaps.get(old.lower(), old))


@dataclass(frozen=True)
class Plan:
    """For each task in the goal, the scripts that do it."""

    tasks: tuple[tuple[Fit, ...], ...] = ()
    unmet: tuple[str, ...] = ()
    cost: float = 0


@dataclass
class Fitter:
    goal: Goal
    repertoire: Repertoire
    embed: Embed | None
    _fits: dict[tuple[range, Script], Fit] = field(default_factory=dict)

    def plan(self, scripts_for: Callable[[str], Sequence[Script]]) -> Plan:
        """The cheapest way to cut the goal into known tasks. Only its end may stay undone."""
        errands = self.goal.errands
        if len(errands) > _MAX_ERRANDS:
            errands = [range(len(self.goal.tokens))]
        scripts = [scripts_for(self.goal.said(errand)) for errand in errands]

        @cache
        def rest(first: int) -> Plan:
            left = tuple(self._said(errand) for errand in errands[first:])
            plans = [Plan((), left, _UNMET * len(left) + (1 if first else _UNMET**2) * bool(left))]
            for last in range(first, len(errands)):
                part = range(errands[first].start, errands[last].stop)
                tried = dict.fromkeys(each for some in scripts[first : last + 1] for each in some)
                fits = [self.fit(part, each) for each in tried if self._shares_words(part, each)]
                if costs := {fit: fit.cost for fit in fits if fit.cost is not None}:
                    later, least = rest(last + 1), min(costs.values())
                    best = tuple(fit for fit in costs if costs[fit] < least + _UNMET / 2)
                    plans.append(Plan((best, *later.tasks), later.unmet, least + 0.1 + later.cost))
            return min(plans, key=lambda plan: plan.cost)

        plan = rest(0)
        return Plan() if DECISIVE & set(" ".join(plan.unmet).casefold().split()) else plan

    def fit(self, part: range, script: Script) -> Fit:
        if (part, script) not in self._fits:
            binding = bind(self.goal, part, script)
            values = {number: stretch.text for number, stretch in binding.items()}
            cost, unmet = self._judge(part, script, binding)
            self._fits[part, script] = Fit(script, values, unmet, cost)
        return self._fits[part, script]

    def _shares_words(self, part: range, script: Script) -> bool:
        return not senses_in(self.goal.said(part)).isdisjoint(script.senses)

    def _judge(
        self, part: range, script: Script, binding: Binding
    ) -> tuple[float | None, tuple[str, ...]]:
        if not script.words or not _has_its_values(script, binding):
            return None, ()
        if script.writes and self.goal.tokens[part.start].folded in QUESTIONS:
            return None, ()
        bound = {index for stretch in binding.values() for index in stretch.covers}
        known = _sayable(script)
        kept: list[int] = []
        unmet: list[range] = []
        for clause in self._clauses(part, bound):
            free = [index for index in clause if index not in bound and not self._is_idle(index)]
            strange = [index for index in free if self._is_strange(index, known, script)]
            has_verb = any(not self.goal.is_evident(index) for index in kept)
            if has_verb and strange and bound.isdisjoint(clause):
                unmet.append(clause)
            elif any(self.goal.is_evident(index) for index in strange):
                return None, ()
            else:
                kept += free
        if any(self.goal.tokens[i].folded in DECISIVE - {"false"} for c in unmet for i in c):
            return None, ()
        cost = self._difference(kept, bound, script, binding)
        if cost is None:
            return None, ()
        return cost + _UNMET * len(unmet), tuple(map(self._said, unmet))

    def _difference(
        self, kept: list[int], bound: set[int], script: Script, binding: Binding
    ) -> float | None:
        """In words; None if the wordings may ask for different things."""
        words, known = [self.goal.tokens[index].folded for index in kept], script.words
        if words == known:
            return 0
        if "again" in words and (again := [w for w in words if f"re{w}" in known]):
            words = [f"re{word}" if word in again else word for word in words]
            kept, words = _without("again", kept, words)
        if not words or at_odds(words, known):
            return None
        said, meant = self._senses(kept, words, known), _senses(script)
        verb = next((n for n, word in enumerate(words) if said[n] & meant[0]), 0)
        if any(self._is_another_verb(kept[n], kept[verb], said[n]) for n in range(verb)):
            return None
        things = self._object(kept, verb, bound)
        strange = [
            word
            for index, word, its in zip(kept, words, said, strict=True)
            if not self._is_known(word, its, index in things, script)
        ]
        asked = frozenset().union(*said)
        missing = [word for word, its in zip(known, meant, strict=True) if not its & asked]
        for word in list(strange):
            if twin := self._twin(word, missing, script):
                strange.remove(word)
                missing.remove(twin)
        makes = CREATE in meant[0] and CHANGE not in meant[0] & said[verb]
        if makes and not self._makes_the_same(kept, things, script, binding, missing):
            return None
        if not set(missing) <= _dispensable(script, binding, said[0]):
            return None
        if strange and (missing or not self._is_padding(strange, things, words, script)):
            return None
        unused = len(script.slots) - len(binding)
        return 0.5 + len(strange) + 0.5 * len(missing) + 0.25 * unused

    def _senses(self, kept: list[int], words: list[str], known: list[str]) -> list[Senses]:
        """To open a thing makes it, but to open the thing only shows it."""
        found = []
        for index, word in zip(kept, words, strict=True):
            its, following = senses(word), self.goal.tokens[index + 1 : index + 3]
            if {CREATE, VIEW} <= its and word != known[0]:
                is_new = any(each.folded in ("a", "an", "new") for each in following)
                its -= {VIEW if is_new else CREATE}
            found.append(its)
        return found

    def _is_another_verb(self, index: int, verb: int, its: Senses) -> bool:
        """As "show" in "show the comment", where the known task is to comment."""
        between = {word.folded for word in self.goal.tokens[index:verb]}
        is_light = CREATE in its or self.goal.tokens[index].folded in LIGHT
        return bool(its & set(VAGUE)) and not is_light and between.isdisjoint(_JOINTS)

    def _is_known(self, word: str, its: Senses, is_object: bool, script: Script) -> bool:
        if not is_object:
            return is_vague(word) or bool(its & (_sayable(script) | script.vocabulary))
        if not its & _sayable(script):
            return False
        # Where a site has both tags and labels, they are two things.
        is_spelt_so = any(other.startswith(word[:_STEM]) for other in _sayable(script) & its)
        is_spelt_so |= any(other.startswith(word[:_STEM]) for other in script.words)
        return is_spelt_so or not self.repertoire.is_own_term(script.run.seen.site, word)

    def _object(self, kept: list[int], verb: int, bound: set[int]) -> list[int]:
        """The words between the verb and the next preposition, which say what is acted on."""
        things = []
        for index in range(kept[verb] + 1, len(self.goal.tokens)):
            word = self.goal.tokens[index]
            if index not in bound and (word.is_mark or word.folded in PREPOSITIONS | NAMING):
                break
            if word.folded in ("and", "then"):
                break
            things += [index] * (index in kept)
        return things

    def _makes_the_same(
        self, kept: list[int], things: list[int], script: Script, bound: Binding, missing: list[str]
    ) -> bool:
        """To add a label to an issue is not to add an issue with a label."""
        made = _made_by(script)

        def name_it(indexes: list[int]) -> bool:
            return bool(senses_of(made) & senses_of(self.goal.tokens[n].folded for n in indexes))

        if name_it(kept):
            return not things or name_it(things) or name_it(kept[:1])
        if made and set(made) <= set(missing):  # a choice may say it: "Report a Bug"
            slots = slots_of(script)
            return any(not slots[n].is_setting and slots[n].offers(bound[n].text) for n in bound)
        return True

    def _twin(self, word: str, missing: list[str], script: Script) -> str | None:
        """A word that the site uses for something is no other name for something else."""
        if not missing or self.repertoire.is_own_term(script.run.seen.site, word):
            return None
        twin = max(missing, key=lambda other: self._cosine(word, other))
        return twin if self._cosine(word, twin) >= _SYNONYM else None

    def _is_padding(
        self, strange: list[str], things: list[int], words: list[str], script: Script
    ) -> bool:
        site = script.run.seen.site
        return (
            len(strange) <= _SPARE_WORDS
            and not any(self.goal.tokens[index].folded in strange for index in things)
            and not any(self.repertoire.is_own_term(site, word) for word in strange)
            and self._cosine(" ".join(words), " ".join(script.words)) >= _PARAPHRASE
        )

    def _cosine(self, one: str, other: str) -> float:
        if self.embed is None:
            return 0
        ours, theirs = self.embed(one), self.embed(other)
        return 0 if ours is None or theirs is None else float(ours @ theirs)

    def _clauses(self, part: range, bound: set[int]) -> Iterator[range]:
        start = part.start
        for index in part:
            word = self.goal.tokens[index]
            is_joint = word.is_mark or (
                not word.is_quoted and word.folded in ("and", "then", "with")
            )
            if is_joint and index not in bound:
                yield range(start, index)
                start = index + 1
        yield range(start, part.stop)

    def _is_idle(self, index: int) -> bool:
        word = self.goal.tokens[index]
        return word.is_mark or (word.folded in IDLE and not word.is_quoted)

    def _is_strange(self, index: int, known: Senses, script: Script) -> bool:
        word = self.goal.tokens[index].folded
        if self.goal.is_evident(index):
            return senses(word).isdisjoint(known)
        return not is_vague(word) and senses(word).isdisjoint(known | script.vocabulary)

    def _said(self, clause: range) -> str:
        words = [index for index in clause if not self.goal.tokens[index].is_mark]
        while len(words) > 1 and self.goal.tokens[words[0]].folded in ("and", "then"):
            words.pop(0)
        return self.goal.said(range(words[0], words[-1] + 1)) if words else ""


def _without(word: str, kept: list[int], words: list[str]) -> tuple[list[int], list[str]]:
    at = words.index(word)
    return kept[:at] + kept[at + 1 :], words[:at] + words[at + 1 :]


def _sayable(script: Script) -> Senses:
    """With the words that say where it is done, which a later part of a goal leaves out."""
    settings = (slot.known.near for slot in slots_of(script).values() if slot.is_setting)
    return script.senses.union(*(near - EXACT - set(VAGUE) for near in settings))


def _senses(script: Script) -> list[Senses]:
    """Whether its "open" made a thing or showed one is known from what it did."""
    return [
        senses(word) - {VIEW if script.writes else CREATE} or senses(word) for word in script.words
    ]


def _made_by(script: Script) -> list[str]:
    """The words after its verb, up to a value or a preposition: Add the issue category …"""
    own = [word for word in script.run.wording if script.has(word.start)]
    made: list[str] = []
    for word in script.run.tokens[script.run.tokens.index(own[0]) + 1 :] if own else ():
        if word.is_mark or word.folded in PREPOSITIONS | NAMING or (made and word not in own):
            break
        made += [word.folded] * (word in own)
    return made


def _has_its_values(script: Script, binding: Binding) -> bool:
    """A detail may be left out. So may the setting, which is then the page that the agent is on."""
    entered = [n for n in script.slots if n in script.used and n not in script.settings]
    slots = slots_of(script)
    typed = [number for number in entered if slots[number].is_typed]
    return all(
        number in binding or _is_detail(script, number) or (typed and not slots[number].is_typed)
        for number in entered
    ) and (not entered or any(number in binding for number in entered) or not typed)


def _is_detail(script: Script, number: int) -> bool:
    """Whether a comma or "with" sets the blank off from the verb, in the same errand."""
    blank = script.blanks[number]
    verbs = (word.start for word in script.run.wording if script.has(word.start))
    start = next(verbs, blank.start)
    between = [w.folded for w in script.run.tokens if start < w.start < blank.start]
    joints = [word for word in between if word in (",", "with", "then", ".", ";", "and")]
    if joints[-1:] == ["and"]:
        return "with" in joints
    return joints[-1:] in ([","], ["with"])


def _dispensable(script: Script, binding: Binding, first: Senses) -> set[str]:
    """The known words that a goal may leave out: those that only say what a value is."""
    verb, *others = script.words
    cues: set[str] = set()
    for number, slot in slots_of(script).items():
        is_sure = number in binding and slot.offers(binding[number].text)
        near = slot.cues if is_sure else slot.known.near
        cues |= {word for word in others if senses(word) & near and not is_vague(word)}
        if number not in binding and _is_detail(script, number):
            cues |= set(slot.known.before) & set(others)
    # "Comment on it" for "Add a comment".
    if senses(verb) & {CREATE, CHANGE} and first & senses_in(" ".join(others)) - set(VAGUE):
        return cues | {verb}
    return cues - {verb}
