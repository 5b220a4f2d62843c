"""One query's calls to the controller model, and the numbered evidence that it has been shown."""

import time
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Future
from itertools import count
from threading import Thread
from typing import Any

from sitelore.errors import ModelUnavailable
from sitelore.evidence import Item, Usage
from sitelore.models.messages import Message, Part, Reply, RequestRefused, Tool, TryLater
from sitelore.models.roles import Models
from sitelore.pack.build import pack_tokens
from sitelore.pack.markdown import fenced

_FIRST_PAUSE, _LONGEST_PAUSE = 0.25, 8.0  # seconds
_NO_IMAGES = "The model refused images, so it read the text alone."

_FRAME_TOKENS = 12  # an item's number and fence
_NEWS = 0.1  # the least share of an item's text that must be new


class OutOfTime(ModelUnavailable):
    pass


class Nonsense(ModelUnavailable):
    """The model answered, but nothing can be made of it."""


class Controller:
    def __init__(self, models: Models, seconds: float) -> None:
        self.usage = Usage()
        self._models = models
        self._seconds = seconds
        self._deadline = time.monotonic() + seconds
        self._takes_images = self._takes_schemas = True
        self._warning: str | None = None

    @property
    def seconds_left(self) -> float:
        return self._deadline - time.monotonic()

    @property
    def warnings(self) -> tuple[str, ...]:
        return tuple(filter(None, [None if self._takes_images else _NO_IMAGES, self._warning]))

    def ask(
        self,
        messages: Sequence[Message],
        *,
        tools: Sequence[Tool] = (),
        schema: Mapping[str, Any] | None = None,
    ) -> Reply:
        """Many servers refuse images or schemas. Such a one is asked again without them."""
        plain = [without_images(message) for message in messages]
        may_drop_images = self._takes_images and plain != list(messages)
        may_drop_schema = self._takes_schemas and schema is not None
        refusals = []
        for takes_schemas in [self._takes_schemas, *[False] * may_drop_schema]:
            for takes_images in [self._takes_images, *[False] * may_drop_images]:
                try:
                    reply = self._with_retries(
                        messages=messages if takes_images else plain,
                        tools=tools,
                        schema=schema if takes_schemas else None,
                    )
                except RequestRefused as refusal:
                    refusals.append(refusal)
                    continue
                self._takes_images, self._takes_schemas = takes_images, takes_schemas
                self.usage += reply.usage
                self._warning = reply.warning or self._warning
                return reply
        raise refusals[0]

    def _with_retries(self, **request: Any) -> Reply:
        """The client's own retries would go on after the deadline."""
        retries = self._models.chat("controller").role.retries
        attempts = count()
        while True:
            try:
                return self._in_time(request)
            except (RequestRefused, OutOfTime):
                raise
            except ModelUnavailable as error:
                attempt = next(attempts)
                asked = error.seconds if isinstance(error, TryLater) else 0
                pause = max(min(_FIRST_PAUSE * 2**attempt, _LONGEST_PAUSE), asked)
                if attempt >= retries or pause >= self.seconds_left:
                    raise
                time.sleep(pause)

    def _in_time(self, request: dict[str, Any]) -> Reply:
        """A socket's timeout covers neither a reply that trickles nor the wait for a free slot."""
        chat, left = self._models.chat("controller"), self.seconds_left
        reply: Future[Reply] = Future()

        def call() -> None:
            try:
                timeout = min(chat.role.timeout, left + 1)
                reply.set_result(chat.complete(**request, timeout=timeout, retries=0))
            except Exception as error:
                reply.set_exception(error)

        if left > 0:
            Thread(target=call, daemon=True).start()
        try:
            return reply.result(max(left, 0))
        except TimeoutError:
            raise OutOfTime(
                f"the controller did not finish in {self._seconds:g} s; raise the option `seconds`"
            ) from None


def without_images(message: Message) -> Message:
    if not isinstance(message["content"], list):
        return message
    texts = (part.get("text", "(an image that you cannot be shown)") for part in message["content"])
    return message | {"content": "\n\n".join(texts)}


class Dossier:
    def __init__(self) -> None:
        self.items: list[Item] = []

    def numbered(self, number: int) -> Item | None:
        return self.items[number - 1] if 0 < number <= len(self.items) else None

    def show(self, items: Iterable[Item]) -> list[Part]:
        """Each item is fenced whole, since even its heading is a page's text."""
        parts: list[Part] = []
        for item in items:
            if item not in self.items:
                self.items.append(item)
            parts.append(f"Item {self.items.index(item) + 1}:\n{fenced([item.text])}")
            parts += [item.screenshot] if item.screenshot else []
        return parts


def shown_tokens(items: Sequence[Item]) -> int:
    return pack_tokens(items) + _FRAME_TOKENS * len(items)


def fitting(items: Iterable[Item], tokens: int, beside: Sequence[Item] = ()) -> list[Item]:
    """In order, those that fit, and that add to each other and to the items `beside` them.

    A note that a label is on none of the screens shown holds only in the pack that it came from.
    """
    kept = []
    known = {line for item in beside for line in _body(item)}
    for item in (item for item in items if item.kind != "absence"):
        lines = _body(item)
        news = sum(len(line) for line in lines if line not in known)
        is_news = news > _NEWS * sum(map(len, lines)) or bool(item.screenshot)
        if is_news and (cost := shown_tokens([item])) <= tokens:
            kept.append(item)
            known.update(lines)
            tokens -= cost
    return kept


def _body(item: Item) -> list[str]:
    """Its lines, each with its heading: two screens that have the same form are two facts."""
    heading, *lines = item.text.split("\n")
    return [f"{heading}\n{line}" for line in lines[1:] or lines if not line.startswith(("`", "[…"))]
