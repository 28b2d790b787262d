"""The routes that take audio, or another recogniser's n-best list."""

import asyncio
import json
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from typing import TYPE_CHECKING, Annotated, Any

from fastapi import FastAPI, Query
from fastapi import Request as HttpRequest
from pydantic import BaseModel, Field, ValidationError
from starlette.responses import Response

from sluport.cli.server.guards import refuse, respond
from sluport.cli.server.messages import Answer, Circumstances, explain
from sluport.cli.server.service import Service
from sluport.engines.speech.extra import has_extra
from sluport.engines.understanding.interpreter import Interpreter
from sluport.engines.understanding.utterance import Utterance
from sluport.schemas.defaults import DEFAULT_ACOUSTIC_MODEL
from sluport.schemas.errors import UserError
from sluport.schemas.limits import MAX_AUDIO_BYTES, MAX_AUDIO_SECONDS
from sluport.schemas.speech import load_weights, parse_nbest

if TYPE_CHECKING:
    from sluport.engines.speech.listener import Listener
    from sluport.engines.speech.rescoring import Rescorer

PATH = "/listen"
_MAX_WAITING = 8
_AUDIO = {"content": {"audio/*": {"schema": {"type": "string", "format": "binary"}}}}
_Json = Annotated[str | None, Query(description="As for /parse, written as JSON.")]


class NbestRequest(Circumstances):
    nbest: list[Any] = Field(examples=[[{"text": "due notti a Roma", "score": -1.2}]])


class Hearing(BaseModel):
    available: bool = Field(description="Whether the speech extra is installed.")
    max_seconds: int


class Ears:
    """A named acoustic model is loaded at once, and the default one with the first audio, so that
    a service that gets only text never pays for it."""

    def __init__(self, acoustic_model: str | None = None, weights: str | None = None) -> None:
        self._weights = load_weights(weights)
        self._name = acoustic_model or DEFAULT_ACOUSTIC_MODEL
        # Kept for the models in use, until new ones are taken up.
        self.rescorer = lru_cache(maxsize=1)(self._rescorer)
        self._listeners = lru_cache(maxsize=1)(self._listener)
        self._acoustic_model = lru_cache(maxsize=1)(self._load_acoustic_model)
        self._thread, self.waiting = ThreadPoolExecutor(1), 0
        if acoustic_model:
            self._acoustic_model()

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
        self, interpreter: Interpreter, audio: bytes, language: str | None
    ) -> Utterance:
        self.waiting += 1
        try:
            return await asyncio.get_running_loop().run_in_executor(
                self._thread, lambda: self._listeners(interpreter).transcribe(audio, language)
            )
        finally:
            self.waiting -= 1


def _parsed(name: str, given: str | None) -> Any:
    try:
        return json.loads(given) if given else None
    except (ValueError, RecursionError):
        raise UserError(f"`{name}` is not valid JSON", "write it as for /parse") from None


def add_speech(
    app: FastAPI, service: Service, ears: Ears, limits: dict[str, int], **route: Any
) -> None:
    limits[PATH] = MAX_AUDIO_BYTES

    async def answer(known: Circumstances, heard: Utterance) -> Response:
        turn = known.utterance(heard.text)._replace(language=heard.language)
        return respond(await service.parse(turn))

    @app.post("/parse/nbest", response_model=Answer, **route)
    async def parse_nbest_list(request: NbestRequest) -> Response:
        """Understand the best of another recogniser's hypotheses."""
        heard, interpreter = [parse_nbest(request.nbest)], service.interpreter
        best = await asyncio.to_thread(
            lambda: ears.rescorer(interpreter).best(heard, request.language)
        )
        return await answer(request, best)

    @app.get(PATH)
    async def hearing() -> Hearing:
        """Whether the service takes audio."""
        return Hearing(available=has_extra(), max_seconds=MAX_AUDIO_SECONDS)

    @app.post(PATH, response_model=Answer, openapi_extra={"requestBody": _AUDIO}, **route)
    async def listen(
        request: HttpRequest,
        language: str | None = None,
        asked: Annotated[list[str] | None, Query()] = None,
        reference_time: str | None = None,
        state: _Json = None,
        offered: _Json = None,
    ) -> Response:
        """Understand one spoken turn. The body is a WAV, FLAC, MP3 or Ogg file."""
        if request.headers.get("content-type", "").startswith("multipart/"):
            return refuse(PATH, 415, "the request is a form; send the audio file as the whole body")
        if ears.waiting >= _MAX_WAITING:
            return refuse(PATH, 503, f"{_MAX_WAITING} recordings are waiting; try again shortly")
        fields = {"language": language, "asked": asked, "reference_time": reference_time}
        fields |= {"state": _parsed("state", state), "offered": _parsed("offered", offered)}
        try:
            known = Circumstances.model_validate(fields)
        except ValidationError as error:
            raise explain(error.errors()) from None
        service.interpreter.check(known.utterance(""))
        heard = await ears.transcribe(service.interpreter, await request.body(), language)
        return await answer(known, heard)
