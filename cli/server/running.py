"""Listening on a port until told to stop."""

import gc
import ipaddress
import signal
import socket
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from sluport.cli.server.workers import Ready, supervise
from sluport.cli.terminal import tell
from sluport.schemas.errors import UserError

if TYPE_CHECKING:
    from uvicorn import Server

_SHUTDOWN_SECONDS = 10
_COLLECTIONS = (2_000, 10, 1_000)


class Served(NamedTuple):
    """The models, and how often to look for new ones."""

    paths: Sequence[str]
    interval: float
    acoustic_model: str | None
    weights: str | None


def _listen(host: str, port: int, is_shared: bool = False) -> socket.socket:
    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        listener = socket.create_server(address, family=family, backlog=2048, reuse_port=is_shared)
    except OSError as error:
        cause = f"cannot listen on {host} port {port}: {error.strerror}"
        raise UserError(cause, "give another --host or --port") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


@contextmanager
def _stopping(server: "Server") -> Iterator[None]:
    """Holds signals back until the server has ended: an exception would break its event loop.

    uvicorn does the same, but only once that loop runs, and it lets go before the loop is closed.
    """
    caught: list[int] = []

    def stop(number: int, _frame: object) -> None:
        caught.append(number)
        server.should_exit = True

    handlers = {number: signal.signal(number, stop) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
    if caught:
        signal.raise_signal(caught[0])


def _work(
    served: Served, hosts: list[str] | None, listen: Callable[[], socket.socket], ready: Ready
) -> None:
    import uvicorn

    from sluport.cli.server.app import create_app
    from sluport.cli.server.guards import MAX_BODY_BYTES, BoundedProtocol
    from sluport.cli.server.service import Service
    from sluport.cli.server.speech import Ears
    from sluport.engines.speech.extra import has_extra

    # What the imports made is never freed, and scanning it would stall requests.
    gc.freeze()
    # Nor does a full scan of the models' caches pay often: it stalls requests for 30 ms or more.
    gc.set_threshold(*_COLLECTIONS)
    ears, service = Ears(served.acoustic_model, served.weights), Service(served.paths)
    if served.acoustic_model:
        ears.prepare(service.interpreter)
    config = uvicorn.Config(
        create_app(service, hosts, served.interval, ears),
        http=BoundedProtocol,
        ws="websockets-sansio" if has_extra() else "none",
        ws_max_size=MAX_BODY_BYTES,
        ws_per_message_deflate=False,
        # No pong is read while a turn awaits the recogniser. A stream has time limits of its own.
        ws_ping_timeout=None,
        log_level="warning",
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
    )
    server = uvicorn.Server(config)
    with listen() as listener, _stopping(server):
        ready(service.interpreter.languages)
        server.run([listener])


def serve_models(
    served: Served, host: str, port: int, allowed: Sequence[str], workers: int = 1
) -> None:
    with _listen(host, port) as listener:
        family, place = listener.family, listener.getsockname()
        address, port = place[:2]
        is_local = ipaddress.ip_address(address).is_loopback
        work = partial(_work, served, [host, *allowed] if is_local or allowed else None)

        def ready(languages: list[str]) -> None:
            if not is_local:
                tell("anyone who can reach this address may use the models: there is no sign-in")
            url = f"http://[{address}]:{port}" if ":" in address else f"http://{address}:{port}"
            tell(f"serving {', '.join(languages)} on {url}")

        if workers == 1:
            return work(lambda: listener, ready)
    # The port is free. Linux deals its connections among the workers that listen, so one that is
    # dead or still loading gets none. Meanwhile, this socket keeps the port from other programs.
    with socket.socket(family) as keeper:
        keeper.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        keeper.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
        keeper.bind(place)
        return supervise(partial(work, partial(_listen, address, port, True)), workers, ready)
