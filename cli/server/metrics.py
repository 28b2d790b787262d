"""What `/metrics` tells Prometheus. No label holds a caller's text."""

import os
from collections.abc import Collection, Iterable
from time import perf_counter

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, generate_latest
from prometheus_client.multiprocess import MultiProcessCollector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from sluport.cli.server.workers import METRICS_FOLDER
from sluport.engines.understanding.interpreter import Answer

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"

_REGISTRY = CollectorRegistry()
_REQUESTS = Histogram(
    "sluport_request_duration_seconds",
    "Requests, from their headers to their answer.",
    ("route", "status"),
    registry=_REGISTRY,
    buckets=(0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10),
)
_TURNS = Counter(
    "sluport_turns", "Turns that were understood.", ("language", "intent"), registry=_REGISTRY
)
_OUT_OF_SCOPE = Counter(
    "sluport_out_of_scope_turns", "Turns that were not understood.", registry=_REGISTRY
)
WORKERS = Gauge(
    "sluport_workers",
    "Workers, by the version of the models that they use.",
    ("version",),
    registry=_REGISTRY,
    multiprocess_mode="livesum",
)
STALE_WORKERS = Gauge(
    "sluport_stale_workers",
    "Workers that failed to load the newest models.",
    registry=_REGISTRY,
    multiprocess_mode="livesum",
)


def count_answers(answers: Iterable[Answer]) -> None:
    for answer in answers:
        if answer["out_of_scope"]:
            _OUT_OF_SCOPE.inc()
        else:
            _TURNS.labels(answer["language"], answer["intent"] or "").inc()


def exposition() -> bytes:
    """The metrics of all the service's workers, whichever is asked."""
    if METRICS_FOLDER not in os.environ:
        return generate_latest(_REGISTRY)
    MultiProcessCollector(registry := CollectorRegistry())
    return generate_latest(registry)


class Timing:
    """Times each request. Paths other than `routes` count as one, or labels would have no end."""

    def __init__(self, app: ASGIApp, routes: Collection[str]) -> None:
        self._app, self._routes = app, routes

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        began, status = perf_counter(), 500

        async def note_status(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            await self._app(scope, receive, note_status)
        finally:
            route = scope["path"] if scope["path"] in self._routes else "other"
            _REQUESTS.labels(route, status).observe(perf_counter() - began)
