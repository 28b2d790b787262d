"""What a request must pass before any route sees it, and how a refusal is written."""

import asyncio
import ipaddress
import json
from collections.abc import Collection, Mapping
from functools import lru_cache
from typing import Any

from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from sluport.cli.server import rasa

MAX_BODY_BYTES = 2**20
MAX_HEAD_BYTES = 2**16
BODY_SECONDS = 30
# What curl, and a browser's fetch, call a body when they are not told its type.
_UNTYPED = (b"application/x-www-form-urlencoded", b"text/plain")


def respond(content: Any, status: int = 200) -> Response:
    # Escaped to ASCII, so that no string that a caller sent can fail to encode.
    return Response(json.dumps(content, separators=(",", ":")), status, None, "application/json")


def refuse(path: str, status: int, message: str) -> Response:
    if path != rasa.PATH:
        return respond({"detail": message}, status)
    status = 400 if status == 422 else status
    return respond(rasa.problem(status, message), status)


@lru_cache(maxsize=64)
def _host_name(header: bytes) -> str | None:
    """None for an address, which no one else's DNS can point here."""
    host = header.decode("latin-1").lower()
    name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
    try:
        ipaddress.ip_address(name)
    except ValueError:
        return name.removesuffix(".")
    return None


class Guard:
    """`hosts` are the names that callers may use; with None, any. `limits` is by path, in bytes.

    A page elsewhere can have its own name resolve to loopback, and so read this service's answers
    through a visitor's browser. Its requests still bear that name.
    """

    def __init__(
        self, app: ASGIApp, hosts: Collection[str] | None, limits: Mapping[str, int]
    ) -> None:
        self._app = app
        self._named = set(map(str.lower, hosts or ()))
        self._hosts = None if hosts is None else {None, "", "localhost", *self._named}
        self._limits = limits

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        path, headers = scope["path"], dict(scope["headers"])
        if stranger := self._stranger(headers, scope["type"] == "websocket"):
            return await refuse(path, 403, stranger)(scope, receive, send)
        if scope["type"] == "websocket":
            return await self._app(scope, receive, send)
        body = await self._admit(headers, self._limits.get(path, MAX_BODY_BYTES), receive)
        if isinstance(body, tuple):
            return await refuse(path, *body)(scope, receive, send)
        if headers.get(b"content-type", _UNTYPED[0]).startswith(_UNTYPED):
            scope["headers"] = list((headers | {b"content-type": b"application/json"}).items())
        waiting: list[Message] = [{"type": "http.request", "body": body}]

        async def replay() -> Message:
            return waiting.pop() if waiting else await receive()

        return await self._app(scope, replay, send)

    def _stranger(self, headers: Mapping[bytes, bytes], is_socket: bool) -> str | None:
        host = headers.get(b"host", b"")
        if self._hosts and _host_name(host) not in self._hosts:
            return "the service does not answer to this host name; add it with --allow-host"
        # Browsers let any page read from a WebSocket, and leave it to the service to refuse.
        if is_socket and b"origin" in headers:
            page = headers[b"origin"].partition(b"://")[2]
            if page.lower() != host.lower() and _host_name(page) not in self._named:
                return "the service does not answer this page; add its host with --allow-host"
        return None

    async def _admit(
        self, headers: Mapping[bytes, bytes], limit: int, receive: Receive
    ) -> bytes | tuple[int, str]:
        """The body, or the status and reason of a refusal."""
        too_large = 413, f"the request is over the limit of {limit:,} bytes; split it"
        if int(headers.get(b"content-length", 0)) > limit:
            return too_large
        body, more = bytearray(), True
        try:
            async with asyncio.timeout(BODY_SECONDS):
                while more and len(body) <= limit:
                    message = await receive()
                    body += message.get("body", b"")
                    more = message.get("more_body", False)
        except TimeoutError:
            return 408, f"the request took over {BODY_SECONDS} seconds to arrive"
        return too_large if len(body) > limit else bytes(body)


class BoundedProtocol(HttpToolsProtocol):
    """The parser would otherwise gather a request's headers without end."""

    _head_bytes = 0
    _in_body = False

    def data_received(self, data: bytes | memoryview) -> None:
        for start in range(0, len(data), MAX_HEAD_BYTES // 4):
            piece = data[start : start + MAX_HEAD_BYTES // 4]
            self._head_bytes += 0 if self._in_body else len(piece)
            if self.transport.is_closing():
                return
            if self._head_bytes > MAX_HEAD_BYTES:
                self.send_400_response(f"the headers are over {MAX_HEAD_BYTES:,} bytes, the limit")
                return
            super().data_received(piece)

    def on_headers_complete(self) -> None:
        self._head_bytes, self._in_body = 0, True
        super().on_headers_complete()

    def on_message_complete(self) -> None:
        self._in_body = False
        super().on_message_complete()
