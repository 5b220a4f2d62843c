"""A tool loop that starts from the fast pack, within limits on turns, tokens and time."""

import json
from typing import Annotated, Any

from msgspec import Meta

from sitelore.errors import InvalidInput, SiteloreError
from sitelore.evidence import Item, Usage
from sitelore.methods.assisted import prompts
from sitelore.methods.assisted.brief import BRIEF_SCHEMA, Brief, WriteBrief
from sitelore.methods.assisted.controller import Nonsense, OutOfTime, shown_tokens, without_images
from sitelore.methods.assisted.guided import Guided
from sitelore.methods.assisted.method import (
    Assisted,
    InputTokens,
    Inquiry,
    Limits,
    Seconds,
    read_reply,
    turn,
)
from sitelore.methods.tools import TOOLS, run_tool
from sitelore.methods.tools.tool import NOTICE, Tool
from sitelore.models import messages as chat
from sitelore.models.messages import Message, Part, Reply, RequestRefused, ToolCall, system
from sitelore.models.text import text_tokens
from sitelore.pack.markdown import fenced, inert
from sitelore.page.actions import clip

_FINISH = Tool(WriteBrief)
_OFFERED = [
    *(chat.Tool(tool.name, tool.description, tool.schema) for tool in TOOLS.values()),
    chat.Tool(_FINISH.name, _FINISH.description, BRIEF_SCHEMA),
]
_OFFERED_TOKENS = text_tokens(json.dumps([vars(tool) for tool in _OFFERED]))
_BROWSING = {"search", "list_screens"}  # their results are the tool's choice, not the model's

_OPENING_TOKENS = 8000
_CLOSING_TOKENS = 12_000
_CALLS_A_TURN = 4
_IDLE_TURNS = 2  # in a row, with no call that worked
_CLOSING_TIME = 0.25  # of the time limit, kept for the brief
_ARGUMENT_CHARS = 500
_USUAL_TURNS, _USUAL_INPUT, _USUAL_OUTPUT = 4, 14_000, 200


class DeepLimits(Limits, frozen=True):
    input_tokens: InputTokens = 120_000
    seconds: Seconds = 180
    turns: Annotated[int, Meta(ge=1, le=100)] = 8


class Deep(Assisted[DeepLimits]):
    Options = DeepLimits

    def estimate_query(self, budget: int) -> Usage:
        tokens = min(_USUAL_TURNS * _USUAL_INPUT, self.options.input_tokens)
        return Usage(self.options.turns, tokens, _USUAL_TURNS * _USUAL_OUTPUT)

    def consult(self, inquiry: Inquiry) -> Brief | None:
        loop = _Loop(inquiry, self.options)
        try:
            return loop.explore() or loop.close()
        except RequestRefused as refusal:
            if loop.has_begun:
                raise
            return self._without_tools(inquiry, refusal)
        except OutOfTime:
            if not loop.found:
                raise
            inquiry.details["limit"] = "seconds"
            inquiry.warnings[:] = ["Time ran out before a brief; this is the evidence so far."]
            inquiry.leads += loop.found
            return None

    def _without_tools(self, inquiry: Inquiry, refusal: RequestRefused) -> Brief:
        """Many servers take tools only if they were started for that."""
        inquiry.failure = str(refusal)
        inquiry.warnings[:] = [inert(f"This is the guided method's pack, because {refusal}.")]
        inquiry.dossier.items.clear()
        inquiry.leads.clear()
        tokens = min(self.options.input_tokens, Limits().input_tokens)
        return Guided(Limits(tokens), self.models).consult(inquiry)


class _Loop:
    def __init__(self, inquiry: Inquiry, limits: DeepLimits) -> None:
        self.found: list[Item] = []  # by the tools, latest first
        self.has_begun = False
        self._inquiry = inquiry
        self._limits = limits
        self._calls: list[dict[str, Any]] = inquiry.details.setdefault("tool_calls", [])
        self._made: set[str] = set()
        self._closing = min(_CLOSING_TOKENS, limits.input_tokens // 3)
        opening = min(_OPENING_TOKENS, limits.input_tokens // 6)
        self._opening = inquiry.search(inquiry.request.question, opening, with_image=True)
        room = shown_tokens(self._opening) + opening // 2 * bool(inquiry.request.image)
        self._messages = [system(prompts.EXPLORE), inquiry.present(self._opening, room)]
        # The tokens of the conversation as it stands, and of all the times that it was sent.
        self._size = _OFFERED_TOKENS - inquiry.room(0, prompts.EXPLORE) + room
        self._spent = 0

    def explore(self) -> Brief | None:
        """None if the model stops, or is stopped, before it has written a brief."""
        idle = 0
        for _ in range(self._limits.turns - 1):  # the last turn is the brief's
            if limit := self._reached(idle):
                return self._stop_at(limit)
            try:
                reply = self._inquiry.controller.ask(self._messages, tools=_OFFERED)
            except RequestRefused:
                if not self._made:
                    raise
                return self._stop_at("context")
            self.has_begun = True
            self._size = max(self._size, reply.usage.input_tokens)
            self._spent += self._size
            if not reply.tool_calls:
                return self._brief_in(reply)
            made = len(self._made)
            if brief := self._answer(reply):
                return brief
            idle = 0 if len(self._made) > made else idle + 1
        return self._stop_at("turns")

    def close(self) -> Brief:
        """A fresh and shorter conversation, so that it fits whichever limit was reached."""
        tokens = min(self._limits.input_tokens - self._spent, max(self._closing, self._size))
        items = [*self._inquiry.leads, *self._opening[:1], *self.found, *self._opening[1:]]
        is_cramped = self._inquiry.details.get("limit") == "context"
        return self._inquiry.write_brief(
            items, min(tokens, self._closing) if is_cramped else tokens
        )

    def _reached(self, idle: int) -> str | None:
        if self._spent + self._size + self._closing > self._limits.input_tokens:
            return "input_tokens"
        if self._inquiry.controller.seconds_left < _CLOSING_TIME * self._limits.seconds:
            return "seconds"
        return "idle turns" if idle >= _IDLE_TURNS else None

    def _stop_at(self, limit: str) -> Brief | None:
        self._inquiry.details["limit"] = limit
        self._inquiry.warnings.append(
            f"The search stopped at its limit on {limit}.".replace("_", " ")
        )
        return None

    def _brief_in(self, reply: Reply) -> Brief | None:
        try:
            return self._inquiry.check(read_reply(reply, WriteBrief, "brief"))
        except Nonsense:
            return None

    def _answer(self, reply: Reply) -> Brief | None:
        """Runs the calls. A tool's message cannot hold an image, so those follow as the user's."""
        answers: list[Message] = []
        images: list[Part] = []
        for index, call in enumerate(reply.tool_calls):
            parts: list[Part] = [prompts.TOO_MANY]
            try:
                if call.name == _FINISH.name:
                    return self._inquiry.check(_FINISH.read(_arguments(call)))
                if index < _CALLS_A_TURN:
                    parts = self._run(call)
            except SiteloreError as error:
                self._record(call, error=str(error))
                parts = [f"The call failed:\n{fenced([str(error)])}"]
            answers.append(call.answer("\n\n".join(p for p in parts if isinstance(p, str))))
            images += (part for part in parts if not isinstance(part, str))
        shown = [turn(["The screenshots that you asked for, in order:", *images])] * bool(images)
        self._messages += [_as_sent_back(reply), *answers, *shown]
        self._size += text_tokens(json.dumps(reply.message))
        self._size += sum(text_tokens(without_images(m)["content"]) for m in answers)
        return None

    def _run(self, call: ToolCall) -> list[Part]:
        inquiry, arguments = self._inquiry, _arguments(call)
        signature = json.dumps([call.name, arguments], sort_keys=True)
        if signature in self._made:
            raise InvalidInput(prompts.REPEATED)
        if inquiry.controller.seconds_left <= 0:
            raise InvalidInput("there is no time left")
        results = run_tool(inquiry.haystack, inquiry.request.embed, call.name, arguments)
        items = [item for item in results if item.kind != NOTICE]
        self._made.add(signature)
        self._record(call, items=len(items))
        self.found[:0] = items
        if call.name not in _BROWSING:
            inquiry.leads[:0] = items
        self._size += shown_tokens([item for item in items if item.screenshot])
        notices = [fenced([item.text]) for item in results if item.kind == NOTICE]
        return [*inquiry.dossier.show(items), *notices]

    def _record(self, call: ToolCall, **outcome: object) -> None:
        arguments = clip(call.arguments, _ARGUMENT_CHARS)
        self._calls.append({"tool": call.name[:80], "arguments": arguments, **outcome})


def _arguments(call: ToolCall) -> object:
    """None if they are not JSON."""
    try:
        return json.loads(call.arguments.strip() or "{}", strict=False)
    except (ValueError, RecursionError):
        return None


def _as_sent_back(reply: Reply) -> Message:
    """Some servers refuse a conversation in which a call's arguments are not a JSON object."""
    calls = (
        ToolCall(call.id, call.name, json.dumps(given if isinstance(given, dict) else {}))
        for call in reply.tool_calls
        for given in [_arguments(call)]
    )
    return Reply(reply.text, tool_calls=tuple(calls)).message
