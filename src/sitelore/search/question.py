"""Reads a question: what it asks about, what is only framing, and what kind of answer it needs."""

import re
from dataclasses import dataclass
from itertools import pairwise

from sitelore.models.text import terms

# How much a word counts, by where it stands.
_SETTING = 0.2  # "I am on our shop's website."
_OPTION = 0.3  # one of several choices, most of them wrong
_QUOTED = 1.3
_MAX_TERMS = 64
_MAX_SUBJECTS = 6

_FUNCTION_WORDS = frozenset(
    terms(
        """a about after again also am among an and any are as at be because been before being both
        but by can could did do does doing during each either else for from had has have having he
        her here him his how i if in into is it its just let like m may me might more most much my
        no nor not now of on once one only or other our own please re s she should so some such t
        than that the their them then there these they this those though through to too until up
        us ve very versus vs want was we were what when where whether which while who whose why
        will with would you your true false say tell remember many"""
    )
)
# Words for the parts of any page. They say what kind of thing is wanted, and seldom which.
_PAGE_WORDS = frozenset(
    terms(
        """page screen form field button link label click shown show display appear see look option
        value default top bottom left right first second third last two three four five list
        dropdown box tab text word exact use using get go need open name called"""
    )
)
_PAGE_WORD_WEIGHT = 0.4

_SENTENCE_END = re.compile(r"(?<=[.?!])(?<!\b[a-z]\.[a-z]\.)(?<!\bvs\.)\s+(?=[A-Z\"`“(])|\n+")
_CHOICE = re.compile(r"^[ \t]*+(?:\(?[A-Ha-h][.)]|[-•])[ \t]++(.+)$", re.MULTILINE)
_MARKUP = re.compile(r"\\[a-z]+\{[^{}]*\}")
_SIGNATURE = re.compile(r"\b\w+\((?:[^():=]*+[:=][^()]*+)?\),?")
_ABOUT_THE_REPLY = re.compile(
    r"\b(?:your|the|an?|final|short) (?:\w+ )?answer\b|\byour (?:reply|response)\b"
    r"|^(?:please )?(?:answer|respond|reply|say|tell me|give|separate|wrap|use|do not)\b.*"
    r"\b(?:only|single|words?|phrases?|letters?|digits|commas?|semicolons?|english|true|so)\b",
    re.IGNORECASE,
)
_SETTING_CLAUSE = re.compile(
    r"^(?:i am|i[’']m|we are|we[’']re|this is|an? \w+ \w+ me)\b.{0,80}?\b(?:our|my|the)\b.{0,60}?"
    r"\b(?:(?:web ?)?site|portal|instance|app|application|setup|system|platform|store|dashboard)\b"
    r"|^(?:i am|i[’']m|we are|we[’']re) [^.,]{0,40}?\bour\b[^.,]{0,60}?(?=\.$| and )",
    re.IGNORECASE,
)
_QUOTE = re.compile(
    r"`([^`\n]{2,80})`|\"([^\"\n]{2,80})\""
    r"|“([^”\n]{2,80})”|(?<!\w)'([^'\n]{2,80})'(?!\w)"
)
_NAME = r"(?<![\w-])[\w-]++(?: [\w-]++){0,2}"
_ENUMERATIONS = (
    re.compile(rf"{_NAME}(?: (?:vs\.?|versus) {_NAME})+", re.IGNORECASE),
    re.compile(rf"{_NAME}(?: ?/ ?{_NAME}){{2,}}"),
    re.compile(rf"{_NAME}(?:, {_NAME})+,? (?:and|or) (?:the )?{_NAME}"),
    re.compile(
        r"(?:(?<=compare )|(?<=between )|(?<=both ))"
        r".{3,90}? (?:and|with|to) .{3,90}?(?=[.,?:]|$)",
        re.IGNORECASE,
    ),
)
_ORIGIN = re.compile(
    r"\b(?:from|starting (?:at|on)|(?:am|[’']m) (?:\w+ )?on) (.{3,50}?)(?= to | and |[.,?]|$)",
    re.IGNORECASE,
)
_ENUMERATION_JOINT = re.compile(r" (?:vs\.?|versus|and|or|with) |[/,]", re.IGNORECASE)


def _cue(words: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{words})\b", re.IGNORECASE)


_FORM = _cue("forms?|fields?|fill")
_HOW = _cue(
    r"how (?:do|can|should|to|would|did|are|is)|steps?|sequence|route|procedure|workflow|path"
    r"|get to|navigate|reach|(?:what|where|which \w+) (?:should|do) (?:i|we)"
    r"|how many (?:actions|clicks)|(?:have|need) to|earlier|last time|previous(?:ly)?"
)
_WHY = _cue(
    r"why|fail\w*|wrong|errors?|stuck|nothing|cannot|can[’']t|won[’']t|does ?n[o’']t work|instead"
    r"|times? out|timeout|missing|going on|cause|fix|explanation"
    r"|what now|trap|pitfalls?|but"
)
_AFTER = _cue(r"after(?:wards)?|happens?|changes?|becomes?|appears?|(?:if|when|once) (?:i|we|you)")
_WHOLE_LIST = _cue(
    r"how many|number of|count|all|every|order|first|second|third|last|between|before|after"
    r"|follows?|next|not|no|none|missing|lacks?|absent|only|is there|are there|any|exists?"
    r"|available|which of|options|choices|largest|smallest|most|least|list"
)


@dataclass(frozen=True)
class Question:
    core: str  # without framing or choices
    weights: dict[str, float]  # by term
    pairs: list[tuple[str, str]]  # terms that stand side by side
    labels: list[str]  # what it quotes
    subjects: list[frozenset[str]]  # the terms of each thing that it compares
    origin: str  # where the asker says they start from
    asks_of_a_form: bool
    asks_how: bool
    asks_why: bool
    asks_after: bool
    needs_whole_lists: bool


def read_question(text: str) -> Question:
    choices = _CHOICE.findall(text)
    if len(choices) < 2:
        choices = []
    setting, core = _without_framing(_CHOICE.sub("", text) if choices else text)
    labels = list(dict.fromkeys("".join(groups).strip(" .,") for groups in _QUOTE.findall(core)))
    passages = [(setting, _SETTING), *((choice, _OPTION) for choice in choices), (core, 1.0)]
    weights = _weigh([*passages, *((label, _QUOTED) for label in labels)])
    pairs = (pair for passage in (core, *choices) for pair in pairwise(terms(passage)))
    return Question(
        core=core,
        weights=weights,
        pairs=[pair for pair in dict.fromkeys(pairs) if not weights.keys().isdisjoint(pair)],
        labels=[label for label in labels if terms(label)],
        subjects=_subjects(core),
        origin=" ".join(_ORIGIN.findall(core)),
        asks_of_a_form=bool(_FORM.search(core)),
        asks_how=bool(_HOW.search(core)),
        asks_why=bool(_WHY.search(core)),
        asks_after=bool(_AFTER.search(core)),
        needs_whole_lists=bool(_WHOLE_LIST.search(core)),
    )


def _without_framing(text: str) -> tuple[str, str]:
    """The clause that says which site the asker is on, and the question proper."""
    sentences = [s.strip() for s in _SENTENCE_END.split(_SIGNATURE.sub("", text)) if s.strip()]
    kept = [
        sentence
        for index, sentence in enumerate(sentences)
        if index == 0
        or "?" in sentence
        or not (_MARKUP.search(sentence) or _ABOUT_THE_REPLY.search(sentence))
    ]
    core = _MARKUP.sub("", " ".join(kept))
    opening = _SETTING_CLAUSE.match(kept[0]) if len(sentences) > 1 else None
    if opening and len(kept) == 1:  # what looked like framing was the question
        core = _MARKUP.sub("", " ".join(sentences))
    if not opening:
        return "", core or text
    return opening[0], core[opening.end() :].lstrip(" .,")


def _weigh(passages: list[tuple[str, float]]) -> dict[str, float]:
    weights: dict[str, float] = {}
    for passage, weight in passages:
        for term in terms(passage):
            is_plain = term in _PAGE_WORDS and weight != _QUOTED
            weights[term] = max(
                weights.get(term, 0), weight * (_PAGE_WORD_WEIGHT if is_plain else 1)
            )
    content = {term: weight for term, weight in weights.items() if term not in _FUNCTION_WORDS}
    ranked = sorted((content or weights).items(), key=lambda pair: -pair[1])
    return dict(ranked[:_MAX_TERMS])


def _subjects(core: str) -> list[frozenset[str]]:
    found = (match[0] for pattern in _ENUMERATIONS for match in pattern.finditer(core[:2000]))
    names = (name for enumeration in found for name in _ENUMERATION_JOINT.split(enumeration))
    subjects = (frozenset(terms(name)) - _FUNCTION_WORDS - _PAGE_WORDS for name in names)
    return list(dict.fromkeys(filter(None, subjects)))[: 2 * _MAX_SUBJECTS]
