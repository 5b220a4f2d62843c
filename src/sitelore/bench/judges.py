"""Gives each answer its verdict: by rule, or from the premise judge or the gotchas judge."""

import hashlib
import json
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from string import Template
from typing import Self

from msgspec import structs

from sitelore.bench.files import reading
from sitelore.bench.records import Failure, Result, Tokens, Verdict
from sitelore.bench.scoring import Spec, extract, grade, is_unknown
from sitelore.errors import InvalidInput, ModelUnavailable
from sitelore.evidence import Usage
from sitelore.models.messages import Message, system, user
from sitelore.models.roles import Models
from sitelore.models.text import text_tokens
from sitelore.pack.markdown import fenced

BUILT_IN = Path(__file__).with_name("prompt_texts")

TYPICAL_ANSWER_TOKENS = 1000

_OBJECT_OR_LABEL = re.compile(r"""\{|\blabel["']?\s*[:=]\s*["']?([01])(?!\.?\d)""", re.IGNORECASE)
_TYPICAL_VERDICT_TOKENS = 200


@dataclass(frozen=True)
class Prompts:
    texts: Mapping[str, str]  # by the file's name, less `.txt`
    replaced: tuple[str, ...] = ()

    @classmethod
    def load(cls, folder: Path | None = None) -> Self:
        """Ours, with those that the folder has in their place."""
        ours = _read_all(BUILT_IN)
        if folder is None:
            return cls(ours)
        theirs = _read_all(folder)
        names = ", ".join(f"{name}.txt" for name in ours)
        if not theirs:
            raise InvalidInput(f"{folder} holds no prompt; give it any of {names}")
        if unknown := sorted(theirs.keys() - ours.keys()):
            raise InvalidInput(f"{folder / unknown[0]}.txt is no prompt; the names are {names}")
        return cls(ours | theirs, tuple(name for name in theirs if theirs[name] != ours[name]))

    def __getitem__(self, name: str) -> str:
        return self.texts[name]

    def hashes(self) -> dict[str, str]:
        return {
            name: hashlib.sha256(text.encode()).hexdigest() for name, text in self.texts.items()
        }


def _read_all(folder: Path) -> dict[str, str]:
    return {path.stem: _read(path) for path in sorted(folder.glob("*.txt"))}


def _read(path: Path) -> str:
    try:
        with reading(path):
            text = path.read_text(encoding="utf-8-sig").strip()
    except UnicodeDecodeError:
        raise InvalidInput(f"{path} is not UTF-8; save it as UTF-8") from None
    if not text:
        raise InvalidInput(f"{path} is empty; write the prompt in it, or remove it")
    return text


@dataclass(frozen=True)
class Grader:
    """Threads may share it. The judge's model is first needed by a question for a judge."""

    models: Models
    prompts: Prompts

    def verdict(self, result: Result) -> Verdict | Failure:
        """A judge that fails, or whose reply cannot be read, gives a Failure and never a 0."""
        spec, response = Spec.parse(result.eval_function), result.response_raw or ""
        extracted = extract(response)
        wrong = Verdict(
            question_id=result.question_id,
            score_bool=False,
            response_parsed_boxed=extracted,
            is_unknown=is_unknown(extracted),
        )
        if not spec.is_judged:
            correct = grade(result.eval_function, response, result.answer_gold)
            return structs.replace(wrong, score_bool=correct)
        if not self.calls_judge(result):
            return structs.replace(wrong, judge_reason="No judge was asked: there is no answer.")
        try:
            reply = self.models.chat("judge").complete(self._messages(result))
        except ModelUnavailable as error:
            return Failure(question_id=result.question_id, stage="judge", message=str(error))
        if reply.may_be_musing or (ruling := read_ruling(reply.text)) is None:
            remedy = "raise judge.max_tokens" if reply.finish_reason == "length" else "try again"
            message = f"the judge's reply holds no label ({reply.text!r:.200}); {remedy}"
            return Failure(question_id=result.question_id, stage="judge", message=message)
        return structs.replace(
            wrong,
            score_bool=ruling[0],
            judge=self.identity(result),
            judge_reason=ruling[1],
            judge_usage=Tokens.of(reply.usage),
        )

    def calls_judge(self, result: Result) -> bool:
        """UNKNOWN scores 0 whatever a judge says, so none is paid to say it."""
        spec = Spec.parse(result.eval_function)
        if not spec.is_judged or result.response_raw is None:
            return spec.is_judged
        extracted = extract(result.response_raw)
        is_empty = spec.fails_as_empty(extracted, result.answer_gold.strip())
        return not (is_empty or is_unknown(extracted))

    def identity(self, result: Result) -> str | None:
        """What `Verdict.judge` would be: a hash of the judge's settings and all that it is sent."""
        if not self.calls_judge(result):
            return None
        request = json.dumps(
            [self.models.describe("judge"), self._messages(result)], sort_keys=True
        )
        return hashlib.sha256(request.encode()).hexdigest()[:16]

    def estimate(self, result: Result) -> Usage:
        if not self.calls_judge(result):
            return Usage()
        sent = sum(text_tokens(message["content"]) for message in self._messages(result))
        unwritten = TYPICAL_ANSWER_TOKENS if result.response_raw is None else 0
        return Usage(1, sent + unwritten, _TYPICAL_VERDICT_TOKENS)

    def _messages(self, result: Result) -> list[Message]:
        response = result.response_raw or ""
        texts = {
            "question": result.question_text,
            "answer": result.answer_gold,
            "response": response,
            "extracted": extract(response),
        }
        fences = {name: fenced([text]) for name, text in texts.items()}
        case = Template(self.prompts["judge-case"]).safe_substitute(fences)
        is_premise = Spec.parse(result.eval_function).is_abstention
        return [
            system(self.prompts["judge-premise" if is_premise else "judge-gotchas"]),
            user(case),
        ]


def read_ruling(text: str) -> tuple[bool, str] | None:
    """Whether the judge's last word passed the answer, and why; all it said, if that is no JSON."""
    ruling, position = None, 0
    while mark := _OBJECT_OR_LABEL.search(text, position):
        position = mark.end()
        if mark[1]:
            ruling = mark[1] == "1", text.strip()
            continue
        with suppress(ValueError, RecursionError):
            found, end = json.JSONDecoder(strict=False).raw_decode(text, mark.start())
            if found.get("label") in (0, 1, "0", "1"):  # a label in its reason is passed over
                ruling = bool(int(found["label"])), str(found.get("reason") or "").strip()
                position = end
    return ruling
