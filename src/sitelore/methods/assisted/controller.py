"""One query's calls to the controller model: within one deadline, and counted."""

import time
from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from itertools import count
from threading import Thread
from typing import Any

from sitelore.errors import ModelUnavailable
from sitelore.evidence import Usage
from sitelore.models.messages import Message, Reply, RequestRefused, Tool
from sitelore.models.roles import Models

_FIRST_PAUSE, _LONGEST_PAUSE = 0.25, 8.0  # seconds
_NO_IMAGES = "The model refused images, so it read the text alone."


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

    @property
    def seconds_left(self) -> float:
        return self._deadline - time.monotonic()

    @property
    def warnings(self) -> tuple[str, ...]:
        return () if self._takes_images else (_NO_IMAGES,)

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
            except ModelUnavailable:
                attempt = next(attempts)
                pause = min(_FIRST_PAUSE * 2**attempt, _LONGEST_PAUSE)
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
