"""The routes that take audio, or another recogniser's n-best list."""

import asyncio
import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import lru_cache
from threading import Event
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

from fastapi import Depends, FastAPI, Query, WebSocket, WebSocketDisconnect
from fastapi import Request as HttpRequest
from pydantic import BaseModel, Field, ValidationError
from starlette.responses import Response

from sluport.cli.server.guards import refuse, respond
from sluport.cli.server.messages import Answer, Circumstances, explain
from sluport.cli.server.service import Service
from sluport.cli.server.streaming import SpokenTurn, send_refusal
from sluport.engines.speech.audio import RATE, Samples
from sluport.engines.speech.extra import has_extra
from sluport.engines.speech.interruption import until
from sluport.engines.speech.streaming import Stream
from sluport.engines.understanding.interpreter import Interpreter
from sluport.engines.understanding.utterance import Utterance
from sluport.schemas.defaults import DEFAULT_ACOUSTIC_MODEL, DEFAULT_PAUSE_SECONDS
from sluport.schemas.errors import UserError
from sluport.schemas.limits import MAX_AUDIO_BYTES, MAX_AUDIO_SECONDS
from sluport.schemas.speech import load_weights, parse_nbest

if TYPE_CHECKING:
    from sluport.engines.speech.listener import Listener
    from sluport.engines.speech.rescoring import Rescorer

PATH = "/listen"
_MAX_WAITING = 8
_BUSY = f"{_MAX_WAITING} recordings are waiting; try again shortly"
M = TypeVar("M", bound=BaseModel)
_AUDIO = {"content": {"audio/*": {"schema": {"type": "string", "format": "binary"}}}}
_Json = Annotated[str | None, Query(description="As for /parse, written as JSON.")]


class NbestRequest(Circumstances):
    nbest: list[Any] = Field(examples=[[{"text": "due notti a Roma", "score": -1.2}]])


class Streaming(BaseModel):
    rate: int = RATE
    pause: float = Field(default=DEFAULT_PAUSE_SECONDS, ge=0.1, le=MAX_AUDIO_SECONDS)


class Hearing(BaseModel):
    available: bool = Field(description="Whether the speech extra is installed.")
    max_seconds: int


class Ears:
    """The acoustic model is loaded with the first audio, so that a service that gets only text
    never pays for it."""

    def __init__(self, acoustic_model: str | None = None, weights: str | None = None) -> None:
        self._weights = load_weights(weights)
        self._name = acoustic_model or DEFAULT_ACOUSTIC_MODEL
        # Kept for the models in use, until new ones are taken up.
        self.rescorer = lru_cache(maxsize=1)(self._rescorer)
        self._listeners = lru_cache(maxsize=1)(self._listener)
        self._acoustic_model = lru_cache(maxsize=1)(self._load_acoustic_model)
        self._thread, self.waiting, self.streams = ThreadPoolExecutor(1), 0, 0

    def prepare(self, interpreter: Interpreter) -> None:
        """Loads the acoustic model now, and refuses one that does not fit these models."""
        self._listeners(interpreter)

    def _load_acoustic_model(self) -> Any:
        from sluport.engines.speech.listener import load_acoustic_model

        return load_acoustic_model(self._name)

    def _rescorer(self, interpreter: Interpreter) -> "Rescorer":
        from sluport.engines.speech.rescoring import Rescorer

        return Rescorer(interpreter, self._weights)

    def _listener(self, interpreter: Interpreter) -> "Listener":
        from sluport.engines.speech.listener import Listener

        return Listener(self.rescorer(interpreter), self._acoustic_model())

    async def transcribe(
        self, interpreter: Interpreter, audio: bytes | Samples, known: Circumstances
    ) -> Utterance:
        """Cancelling it stops the work too."""
        unwanted = Event()

        def work() -> Utterance:
            with until(unwanted):
                return self._listeners(interpreter).transcribe(audio, known.language)

        self.waiting += 1
        try:
            return _turn(known, await asyncio.wrap_future(self._thread.submit(work)))
        finally:
            unwanted.set()
            self.waiting -= 1


def _turn(known: Circumstances, heard: Utterance) -> Utterance:
    return known.utterance(heard.text)._replace(language=heard.language)


def _parsed(name: str, given: str | None) -> Any:
    try:
        return json.loads(given) if given else None
    except (ValueError, RecursionError):
        raise UserError(f"`{name}` is not valid JSON", "write it as for /parse") from None


def _circumstances(
    language: str | None = None,
    asked: Annotated[list[str] | None, Query()] = None,
    reference_time: str | None = None,
    state: _Json = None,
    offered: _Json = None,
) -> dict[str, Any]:
    return {
        "language": language,
        "asked": asked,
        "reference_time": reference_time,
        "state": state,
        "offered": offered,
    }


_InQuery = Annotated[dict[str, Any], Depends(_circumstances)]


def _known(given: dict[str, Any], interpreter: Interpreter) -> Circumstances:
    fields = given | {name: _parsed(name, given[name]) for name in ("state", "offered")}
    known = _validated(Circumstances, fields)
    interpreter.check(known.utterance(""))
    return known


def _validated(model: type[M], fields: dict[str, Any]) -> M:
    try:
        return model.model_validate(fields)
    except ValidationError as error:
        raise explain(error.errors()) from None


def add_speech(
    app: FastAPI, service: Service, ears: Ears, limits: dict[str, int], **route: Any
) -> None:
    limits[PATH] = MAX_AUDIO_BYTES

    @app.post("/parse/nbest", response_model=Answer, **route)
    async def parse_nbest_list(request: NbestRequest) -> Response:
        """Understand the best of another recogniser's hypotheses."""
        heard, interpreter = [parse_nbest(request.nbest)], service.interpreter
        best = await asyncio.to_thread(
            lambda: ears.rescorer(interpreter).best(heard, request.language)
        )
        return respond(await service.parse(_turn(request, best)))

    @app.get(PATH)
    async def hearing() -> Hearing:
        """Whether the service takes audio."""
        return Hearing(available=has_extra(), max_seconds=MAX_AUDIO_SECONDS)

    @app.post(PATH, response_model=Answer, openapi_extra={"requestBody": _AUDIO}, **route)
    async def listen(request: HttpRequest, given: _InQuery) -> Response:
        """Understand one spoken turn. The body is a WAV, FLAC, MP3 or Ogg file."""
        if request.headers.get("content-type", "").startswith("multipart/"):
            return refuse(PATH, 415, "the request is a form; send the audio file as the whole body")
        if ears.waiting >= _MAX_WAITING:
            return refuse(PATH, 503, _BUSY)
        known = _known(given, service.interpreter)
        turn = await ears.transcribe(service.interpreter, await request.body(), known)
        return respond(await service.parse(turn))

    @app.websocket(f"{PATH}/stream")
    async def listen_to_stream(socket: WebSocket, given: _InQuery) -> None:
        await socket.accept()
        ears.streams += 1
        with suppress(WebSocketDisconnect):
            try:
                await _follow(socket, service, ears, given)
            except UserError as error:
                await send_refusal(socket, 422, str(error))
            finally:
                ears.streams -= 1


async def _follow(socket: WebSocket, service: Service, ears: Ears, given: dict[str, Any]) -> None:
    if ears.streams > _MAX_WAITING or ears.waiting >= _MAX_WAITING:
        return await send_refusal(socket, 503, _BUSY)
    settings = _validated(Streaming, dict(socket.query_params))
    known = _known(given, service.interpreter)

    # With the models of the moment: a listener is kept only for those.
    async def hear(samples: Samples) -> Utterance:
        return await ears.transcribe(service.interpreter, samples, known)

    stream = await asyncio.to_thread(Stream, settings.rate, settings.pause)
    return await SpokenTurn(socket, stream, hear, lambda: not ears.waiting).answer(service)
