"""One spoken turn over a WebSocket: answers while the person speaks, and a final one."""

import asyncio
import json
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

from starlette.types import Message
from starlette.websockets import WebSocket, WebSocketDisconnect

from sluport.cli.server.guards import BODY_SECONDS
from sluport.cli.server.service import Service
from sluport.engines.speech.audio import Samples
from sluport.engines.speech.streaming import Stream
from sluport.engines.understanding.utterance import Utterance
from sluport.schemas.errors import UserError
from sluport.schemas.limits import MAX_AUDIO_SECONDS

_END = "end"
_POLICY_VIOLATION, _TRY_AGAIN_LATER = 1008, 1013


async def send_refusal(socket: WebSocket, status: int, detail: str) -> None:
    """As a message, since a browser is not told why a connection was refused."""
    await socket.send_text(json.dumps({"status": status, "detail": detail}))
    await socket.close(_TRY_AGAIN_LATER if status == 503 else _POLICY_VIOLATION)


@contextmanager
def _suspended(deadline: asyncio.Timeout) -> Iterator[None]:
    now, due = asyncio.get_running_loop().time, deadline.when()
    assert due is not None
    left = due - now()
    deadline.reschedule(None)
    yield
    deadline.reschedule(now() + left)


class SpokenTurn:
    """`hear` transcribes. `is_idle` tells whether it could start at once."""

    def __init__(
        self,
        socket: WebSocket,
        stream: Stream,
        hear: Callable[[Samples], Coroutine[Any, Any, Utterance]],
        is_idle: Callable[[], bool],
    ) -> None:
        self._socket, self._stream, self._hear, self._is_idle = socket, stream, hear, is_idle
        self._receiving: asyncio.Task[Message] | None = None
        self._hearing: asyncio.Task[Utterance] | None = None

    async def answer(self, service: Service) -> None:
        try:
            async with asyncio.timeout(MAX_AUDIO_SECONDS + BODY_SECONDS) as deadline:
                turn = await self._follow(service, deadline)
        except TimeoutError:
            return await send_refusal(self._socket, 408, "the audio was too slow to arrive")
        finally:
            for task in filter(None, (self._receiving, self._hearing)):
                if not task.cancel():
                    # It failed along with the other, whose fault is the one to tell.
                    task.exception()
        turn = turn or await self._hear(self._stream.take())
        await self._socket.send_text(json.dumps(await service.parse(turn) | {"final": True}))
        return await self._socket.close()

    async def _follow(self, service: Service, deadline: asyncio.Timeout) -> Utterance | None:
        """None if the turn ended before there was anything to hear."""
        stream, turn = self._stream, None
        while True:
            # What may be the whole turn takes the place of anything less; a part can be skipped.
            if stream.may_be_whole or (stream.has_grown and not self._hearing and self._is_idle()):
                if self._hearing:
                    self._hearing.cancel()
                self._hearing = asyncio.create_task(self._hear(stream.take()))
            if stream.is_over and not self._hearing:
                if stream.is_closed or (turn and turn.text):
                    return turn
                stream.resume()
            if not (self._receiving or stream.is_over):
                self._receiving = asyncio.create_task(self._receive())
            tasks = [task for task in (self._receiving, self._hearing) if task]
            # The caller is not to blame for the time in which only the recogniser is awaited.
            with nullcontext() if self._receiving else _suspended(deadline):
                await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            if self._receiving and self._receiving.done():
                # Finding the speech in a long message would hold up every other request.
                await asyncio.to_thread(self._take_in, self._receiving.result())
                self._receiving = None
            if self._hearing and self._hearing.done():
                before, turn, self._hearing = turn, self._hearing.result(), None
                if turn.text and turn != before:
                    partial = service.preview(turn) | {"final": False}
                    await self._socket.send_text(json.dumps(partial))

    async def _receive(self) -> Message:
        return await asyncio.wait_for(self._socket.receive(), BODY_SECONDS)

    def _take_in(self, message: Message) -> None:
        if message["type"] == "websocket.disconnect":
            raise WebSocketDisconnect
        if message.get("text") == _END:
            self._stream.close()
        elif message.get("bytes") is not None:
            self._stream.feed(message["bytes"])
        else:
            raise UserError("a message is not audio", f'send samples as binary, and then "{_END}"')
