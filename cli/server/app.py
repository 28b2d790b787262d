"""The routes."""

import asyncio
from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager
from importlib.resources import files
from typing import Any

from fastapi import FastAPI
from fastapi import Request as HttpRequest
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from sluport.cli.server import metrics, rasa
from sluport.cli.server.guards import Guard, refuse, respond
from sluport.cli.server.messages import (
    About,
    Answer,
    Answers,
    Health,
    Problem,
    Request,
    Requests,
    explain,
)
from sluport.cli.server.service import Service
from sluport.cli.server.speech import Ears, add_speech
from sluport.engines.understanding.interpreter import Interpreter
from sluport.engines.understanding.utterance import Utterance
from sluport.schemas.errors import UserError
from sluport.schemas.version import build

REFUSALS: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": Problem, "description": "The request is malformed (400, 422) or too large."}
}
_WORDS_TRIED = 30
_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript"}
_PAGE_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


def create_app(
    service: Service,
    hosts: Collection[str] | None = (),
    interval: float = 0,
    ears: Ears | None = None,
) -> FastAPI:
    """`hosts` is as for `Guard`. New models are looked for every `interval` seconds, if not 0."""

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        watcher = asyncio.create_task(service.watch(interval)) if interval else None
        yield
        if watcher:
            watcher.cancel()

    # FastAPI's own pages of documentation load their code from a CDN.
    app = FastAPI(
        title="sluport", version=build(), docs_url=None, redoc_url=None, lifespan=lifespan
    )
    # By path, where a route takes larger bodies than the rest.
    limits: dict[str, int] = {}
    _add_parsing(app, service)
    add_speech(app, service, ears or Ears(), limits, responses=REFUSALS)
    _add_status(app, service)
    _add_page(app)
    _add_refusals(app)
    app.add_middleware(Guard, hosts=hosts, limits=limits)
    routes = {route.path for route in app.routes if isinstance(route, Route)}
    app.add_middleware(metrics.Timing, routes=routes)
    return app


def _add_parsing(app: FastAPI, service: Service) -> None:
    @app.post("/parse", response_model=Answer, responses=REFUSALS)
    async def parse(request: Request) -> Response:
        """Understand one turn: its language, concepts and frame, and the state after it."""
        return respond(await service.parse(request.utterance(request.text)))

    @app.post("/parse/batch", response_model=Answers, responses=REFUSALS)
    async def parse_batch(requests: Requests) -> Response:
        """Understand many turns, and answer in their order."""
        utterances = [turn.utterance(turn.text) for turn in requests.turns]
        for index, utterance in enumerate(utterances):
            try:
                service.interpreter.check(utterance)
            except UserError as error:
                raise error.at(f"`turns.{index}`") from None
        return respond({"answers": await service.parse_many(utterances)})

    refusals: dict[int | str, dict[str, Any]] = {"4XX": {"model": rasa.RasaProblem}}

    @app.post(rasa.PATH, response_model=rasa.RasaResult, responses=refusals)
    async def parse_as_rasa(request: rasa.RasaRequest, emulation_mode: str = "") -> Response:
        """Understand one turn, and answer as Rasa does. Its emulation modes are refused."""
        if emulation_mode:
            raise UserError("there is no emulation of other services", "leave out emulation_mode")
        if pressed := rasa.payload(request.text):
            return respond(pressed)
        answer = await service.parse(Utterance(request.text))
        return respond(rasa.result(answer, service.interpreter.concepts_of_kinds))


def _add_status(app: FastAPI, service: Service) -> None:
    @app.get("/health")
    async def health() -> Health:
        """Whether the service answers, and with which models."""
        languages, stale = service.interpreter.languages, service.failure is not None
        return Health(status="ok", languages=languages, version=service.version, stale=stale)

    @app.get("/metrics", response_class=PlainTextResponse)
    async def scrape() -> Response:
        """Requests, turns and workers, in Prometheus's text format."""
        return Response(metrics.exposition(), media_type=metrics.CONTENT_TYPE)

    @app.get("/about")
    async def about() -> About:
        """The languages, the slots, and the project's example turns."""
        interpreter, context = service.interpreter, service.interpreter.context
        slots, examples = context.slots(interpreter.models.values()), list(context.rules.examples)
        languages, version = interpreter.languages, service.version
        sample = examples[0] if examples else _understood_word(interpreter)
        return About(
            languages=languages, slots=slots, examples=examples, sample=sample, version=version
        )


def _understood_word(interpreter: Interpreter) -> str:
    """One of the corpus's commonest, since its turns are not for every caller to read."""
    words = interpreter.models[interpreter.languages[0]].profile.commonest(_WORDS_TRIED)
    answers = interpreter.tag_many(words, confidence=True)
    best = max(answers, key=lambda answer: answer["intent_confidence"] or 0, default={"text": ""})
    return str(best["text"])


def _add_page(app: FastAPI) -> None:
    assets = {file.name: file.read_bytes() for file in (files(__package__) / "static").iterdir()}

    @app.get("/static/{name}", include_in_schema=False)
    async def asset(name: str) -> Response:
        if name not in assets:
            raise HTTPException(404)
        return Response(assets[name], 200, _PAGE_HEADERS, _TYPES.get(name.rpartition(".")[2]))

    @app.get("/", include_in_schema=False)
    async def page() -> Response:
        return await asset("index.html")

    @app.get("/docs", include_in_schema=False)
    async def documentation() -> Response:
        return await asset("docs.html")


def _add_refusals(app: FastAPI) -> None:
    @app.exception_handler(UserError)
    async def mistaken(request: HttpRequest, error: UserError) -> Response:
        return refuse(request.scope["path"], 422, str(error))

    @app.exception_handler(RequestValidationError)
    async def malformed(request: HttpRequest, error: RequestValidationError) -> Response:
        path, faults = request.scope["path"], error.errors()
        if isinstance(error.body, bytes):
            return refuse(path, 415, "the request is not JSON; send it as application/json")
        status = 400 if faults[0]["type"] == "json_invalid" else 422
        return refuse(path, status, str(explain(faults)))

    @app.exception_handler(HTTPException)
    async def misdirected(request: HttpRequest, error: HTTPException) -> Response:
        # FastAPI says only that it could not parse a body that is not UTF-8 or nests too deep.
        cure = "send JSON in UTF-8" if error.status_code == 400 else "/docs lists the routes"
        response = refuse(request.scope["path"], error.status_code, f"{error.detail}; {cure}")
        response.headers.update(error.headers or {})
        return response
