"""Stands between an MCP client and a server that it starts, and passes on every message.

It works on messages, below the SDK's sessions. So the two ends agree on a protocol between
themselves, and roots, progress, cancelling and all that is yet to be invented get through.
"""

import codecs
import logging
import os
import re
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, Protocol, TypeAlias

import anyio
from anyio.abc import TaskGroup
from mcp import StdioServerParameters, types
from mcp.client.stdio import stdio_client
from mcp.shared.message import SessionMessage

from sitelore.errors import InvalidInput

log = logging.getLogger(__name__)

Json: TypeAlias = dict[str, Any]

_PREFIX = "sitelore_"
_ENCODING = "sitelore_json"
# An escaped backslash, an escaped pair of surrogates, or in the group one surrogate alone.
_SURROGATES = re.compile(r"\\(?:\\|ud[89ab]..\\ud[c-f]..|(ud[89a-f]..))", re.IGNORECASE)


class Companion(Protocol):
    """What joins the server. If it fails, the message goes on as it came."""

    tools: Sequence[types.Tool]
    roots: list[str]

    def instructions(self) -> str: ...

    async def call(self, tool: str, arguments: Json) -> types.CallToolResult:
        """One of its own tools."""

    async def remark(self, tool: str, arguments: Json, result: Json) -> str:
        """What to add to the result of one of the server's tools."""


class Relay:
    def __init__(self, companion: Companion) -> None:
        self._companion = companion
        self._asked: dict[types.RequestId, types.JSONRPCRequest] = {}
        self._taken: set[str] = set()  # the names of the server's tools

    async def run(self, command: Sequence[str], from_client: Any, to_client: Any) -> None:
        """Until the client leaves. If the server leaves first, that is an error."""
        program, *arguments = command
        codecs.register(_find_codec)
        server = StdioServerParameters(
            command=program, args=arguments, env=dict(os.environ), encoding=_ENCODING
        )
        has_stopped = False
        try:
            async with (
                stdio_client(server) as (from_server, to_server),
                anyio.create_task_group() as tasks,
            ):
                tasks.start_soon(self._upstream, from_client, to_server, to_client, tasks)
                await self._downstream(from_server, to_client)
                has_stopped = True
                tasks.cancel_scope.cancel()
        except OSError as error:
            raise InvalidInput(
                f"cannot start {program} ({error.strerror}); install it, or give its path"
            ) from None
        if has_stopped:
            raise InvalidInput(f"{program} has stopped; run it without sitelore to see why")

    async def _upstream(
        self, from_client: Any, to_server: Any, to_client: Any, tasks: TaskGroup
    ) -> None:
        async for sent in from_client:
            if isinstance(sent, Exception):  # the SDK has answered it
                continue
            message = sent.message
            if isinstance(message, types.JSONRPCRequest):
                if tool := self._own_tool(message):
                    tasks.start_soon(self._answer, tool, message, to_client)
                    continue
                self._asked[message.id] = message
            elif isinstance(message, types.JSONRPCResponse) and "roots" in message.result:
                await _safely(self._note_roots, message.result)
            try:
                await to_server.send(sent)
            except anyio.BrokenResourceError:  # the other direction reports it
                return
        tasks.cancel_scope.cancel()

    async def _downstream(self, from_server: Any, to_client: Any) -> None:
        try:
            async for sent in from_server:
                if isinstance(sent, Exception):  # a line that is no message
                    continue
                message = sent.message
                if isinstance(message, types.JSONRPCResponse | types.JSONRPCError):
                    request = self._asked.pop(message.id, None) if message.id is not None else None
                    if request and isinstance(message, types.JSONRPCResponse):
                        await _safely(self._amend, request, message.result)
                await to_client.send(sent)
        except anyio.ClosedResourceError:  # the server has shut its input
            return

    async def _note_roots(self, result: Json) -> None:
        self._companion.roots = [root["uri"] for root in result["roots"]]

    async def _amend(self, request: types.JSONRPCRequest, result: Json) -> None:
        given = request.params or {}
        if request.method in ("initialize", "server/discover"):
            told = (result.get("instructions"), self._companion.instructions())
            result["instructions"] = "\n\n".join(filter(None, told))
        elif request.method == "tools/list":
            self._taken |= {tool["name"] for tool in result["tools"]}
            if not result.get("nextCursor"):
                own = self._companion.tools
                result["tools"] += [_json(each) | {"name": self._name(each)} for each in own]
        elif request.method == "tools/call" and "content" in result:
            arguments = given.get("arguments") or {}
            if text := await self._companion.remark(given["name"], arguments, result):
                result["content"].append(_json(types.TextContent(text=text)))

    def _name(self, tool: types.Tool) -> str:
        return _PREFIX + tool.name if tool.name in self._taken else tool.name

    def _own_tool(self, request: types.JSONRPCRequest) -> str | None:
        called = (request.params or {}).get("name") if request.method == "tools/call" else None
        return next((t.name for t in self._companion.tools if self._name(t) == called), None)

    async def _answer(self, tool: str, request: types.JSONRPCRequest, to_client: Any) -> None:
        try:
            result = await self._companion.call(tool, (request.params or {}).get("arguments") or {})
        except Exception as error:
            told = types.TextContent(text=f"sitelore failed ({error!r}); go on without it")
            result = types.CallToolResult(content=[told], is_error=True)
        response = types.JSONRPCResponse(jsonrpc="2.0", id=request.id, result=_json(result))
        await to_client.send(SessionMessage(response))


class _Decoder(codecs.BufferedIncrementalDecoder):
    """Mends half an emoji, which DevTools sends as a page has it, and the SDK would refuse."""

    def _buffer_decode(self, data: Any, errors: str, final: bool) -> tuple[str, int]:
        end = len(data) if final else data.rfind(b"\n") + 1
        lines = data[:end].decode(errors=errors)
        return _SURROGATES.sub(lambda found: "\ufffd" if found[1] else found[0], lines), end


def _find_codec(name: str) -> codecs.CodecInfo | None:
    utf8 = codecs.lookup("utf-8") if name == _ENCODING else None
    return utf8 and codecs.CodecInfo(utf8.encode, utf8.decode, incrementaldecoder=_Decoder)


async def _safely(work: Callable[..., Awaitable[None]], *arguments: object) -> None:
    try:
        await work(*arguments)
    except Exception as error:
        log.warning("A message was passed on unread: %r", error)


def _json(model: types.Tool | types.TextContent | types.CallToolResult) -> Json:
    return model.model_dump(mode="json", by_alias=True, exclude_none=True)
