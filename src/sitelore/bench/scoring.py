"""The official scoring rules. Their quirks are kept: a score must mean what the paper's does."""

import json
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self

from sitelore.bench.dataset import PREMISE_CHECKER
from sitelore.errors import InvalidInput

GOTCHAS_CHECKER = "llm_gotchas_checker"
JUDGED = (PREMISE_CHECKER, GOTCHAS_CHECKER)

_BOX = "\\boxed{"
_KEYWORDS = {"true": True, "false": False, "none": None, "null": None}
_PHRASE_OPTIONS = ("lower", "normalize_hyphen", "strip_punct", "separators", "require_non_empty")
_FILLER = re.compile("AND|FINAL|(ANSWER|CHOICE|LETTER|OPTION)S?")


def grade(eval_function: str, response: str, answer: str) -> bool:
    """Whether a reader's whole response is correct. A question for a judge raises InvalidInput."""
    spec = Spec.parse(eval_function)
    if spec.is_judged:
        raise InvalidInput(f"{spec.name} needs a judge; grade the run with `sitelore bench grade`")
    extracted = extract(response)
    return not is_unknown(extracted) and _RULES[spec.name](extracted, answer, spec)


def extract(response: str) -> str:
    """What the last box holds; without one, the whole response."""
    _, box, rest = response.rpartition(_BOX)
    return (box and _until_closed(rest).strip()) or response.strip()


def is_unknown(extracted: str) -> bool:
    return extracted.strip().lower() == "unknown"


@dataclass(frozen=True)
class Spec:
    """An `eval_function`: `name|key=value|key=value`."""

    name: str
    options: Mapping[str, Any]

    @classmethod
    def parse(cls, text: str) -> Self:
        name, *pieces = (piece.strip() for piece in text.split("|"))
        if name not in (*_RULES, *JUDGED):
            raise _wrong(text, f"names no scorer; use one of {', '.join((*_RULES, *JUDGED))}")
        options: dict[str, Any] = {}
        for piece in filter(None, pieces):
            key, equals, value = (part.strip() for part in piece.partition("="))
            if not key or not equals or key in options:
                raise _wrong(text, "has a malformed option; give each once, as KEY=VALUE")
            if name.startswith("norm_phrase") and key not in _PHRASE_OPTIONS:
                raise _wrong(text, f"has an unknown option; use {', '.join(_PHRASE_OPTIONS)}")
            options[key] = _value(key, value, text)
        return cls(name, options)

    @property
    def is_judged(self) -> bool:
        return self.name in JUDGED

    @property
    def is_abstention(self) -> bool:
        return self.name == PREMISE_CHECKER

    def is_on(self, switch: str) -> bool:
        return bool(self.options.get(switch, True))

    def fails_as_empty(self, *sides: object) -> bool:
        return self.is_on("require_non_empty") and not all(sides)


def _wrong(text: str, fault: str) -> InvalidInput:
    return InvalidInput(f"the eval_function {text!r:.200} {fault}")


def _value(key: str, value: str, text: str) -> Any:
    if value.lower() in _KEYWORDS:
        return _KEYWORDS[value.lower()]
    if key != "separators":
        with suppress(ValueError):
            return float(value) if "." in value else int(value)
        return value
    if not (value.startswith("[") and value.endswith("]")):
        return [char for char in value if not char.isspace()]
    with suppress(ValueError, RecursionError):
        if all(isinstance(each, str) for each in json.loads(value)):
            return json.loads(value)
    raise _wrong(text, "has malformed separators; write a JSON list of strings")


def _until_closed(text: str) -> str:
    depth = 1
    for brace in re.finditer("[{}]", text):
        depth += 1 if brace[0] == "{" else -1
        if not depth:
            return text[: brace.start()]
    return text


def _normalise(text: str, spec: Spec) -> str:
    if spec.is_on("lower"):
        text = text.lower()
    if spec.is_on("normalize_hyphen"):
        text = re.sub("[-_]", " ", text)
    text = re.sub("[,;]", " ", text)
    if spec.is_on("strip_punct"):
        text = re.sub(r"[^\w\s]", "", text)
    return " ".join(text.split())


def _phrases(answer: str, spec: Spec) -> list[re.Pattern[str]]:
    separators = spec.options.get("separators", [",", ";"])
    splits = isinstance(separators, list) and separators
    pieces = re.split("|".join(map(re.escape, separators)), answer) if splits else [answer]
    phrases = (_normalise(piece, spec) for piece in pieces)
    return [re.compile(rf"\b{re.escape(phrase)}\b") for phrase in phrases if phrase]


def _has_phrases(prediction: str, answer: str, spec: Spec) -> bool:
    text, phrases = _normalise(prediction, spec), _phrases(answer, spec)
    return not spec.fails_as_empty(text, phrases) and all(each.search(text) for each in phrases)


def _has_phrases_in_order(prediction: str, answer: str, spec: Spec) -> bool:
    text, phrases = _normalise(prediction, spec), _phrases(answer, spec)
    if spec.fails_as_empty(text, phrases):
        return False
    for phrase in phrases:
        if not (found := phrase.search(text)):
            return False
        text = text[found.end() :]
    return True


def _is_the_choice(prediction: str, answer: str, spec: Spec) -> bool:
    if inner := re.match(r"(?s)(?>.*?\\boxed\{)([^}]*)\}", prediction):
        prediction = inner[1]
    prediction = re.sub(r"\b(choice|option)\b", "", prediction, flags=re.IGNORECASE)
    for char in str(spec.options.get("strip_chars", ".") or ""):
        prediction = prediction.replace(char, "")
    given, expected = prediction.strip().upper(), answer.strip().upper()
    return not spec.fails_as_empty(given, expected) and given == expected


def _are_the_choices(prediction: str, answer: str, spec: Spec) -> bool:
    given, expected = _letters(prediction), _letters(answer)
    return not spec.fails_as_empty(given, expected) and given == expected


def _letters(text: str) -> set[str]:
    words = re.findall("[A-Z]+", text.upper())
    return {letter for word in words if not _FILLER.fullmatch(word) for letter in word}


_RULES: dict[str, Callable[[str, str, Spec], bool]] = {
    "norm_phrase_set_match": _has_phrases,
    "norm_phrase_set_match_ordered": _has_phrases_in_order,
    "mc_choice_match": _is_the_choice,
    "mc_choice_set_match": _are_the_choices,
}
