"""The commands that put models to use."""

import gc
import json
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from sluport.cli.speech import WeightsFile, nbest_reader
from sluport.cli.terminal import ReferenceTime, parse_time, tell, write_lines
from sluport.pipelines import api
from sluport.schemas.errors import UserError

if TYPE_CHECKING:
    from sluport.engines.understanding.utterance import Utterance

app = typer.Typer()
Models = Annotated[
    list[str], Argument(help="Projects' output paths, or exported models, of different languages.")
]
# Every bad line has its error in the output; this many are also told on standard error.
_TOLD_ERRORS = 10
_OBJECTS_BETWEEN_COLLECTIONS = 500_000


@app.command()
def tag(
    models: Models,
    language: Annotated[str | None, Option(help="The lines' language, if it is known.")] = None,
    reference_time: ReferenceTime = None,
    confidence: Annotated[bool, Option("--confidence", help="Add probabilities.")] = False,
    frame: Annotated[bool, Option("--frame", help="Add each turn's frame.")] = False,
    dialogue: Annotated[
        bool, Option("--dialogue", help="Carry the state on, until an empty line.")
    ] = False,
    requests: Annotated[
        bool, Option("--requests", help="Each line is a JSON request, as to /parse.")
    ] = False,
    nbest: Annotated[
        bool, Option("--nbest", help="Each line is a recogniser's n-best list, as JSON.")
    ] = False,
    weights: WeightsFile = None,
    scope_threshold: Annotated[
        float | None,
        Option(min=0, max=1, help="Refuse turns with a lower scope score; 0 takes any words."),
    ] = None,
) -> None:
    """Understand one utterance a line from standard input; print one JSON line for each."""
    from sluport.cli.forks import in_forks
    from sluport.cli.lines import STANDARD_INPUT, ready_lines
    from sluport.engines.understanding.utterance import Utterance

    time, interpreter = (
        parse_time(reference_time),
        api.load(*models, scope_threshold=scope_threshold),
    )
    interpreter.check(Utterance("", language))
    # A batch is many small objects and no cycles, which the collector would scan again and again.
    gc.freeze()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    understand = partial(
        interpreter.tag_each, reference_time=time, confidence=confidence, frame=frame
    )
    state: dict[str, Any] = {}

    def follow(turn: Utterance | UserError) -> dict[str, Any]:
        nonlocal state
        if isinstance(turn, Utterance) and turn.state is None:
            turn = turn._replace(state=state if turn.text.strip() else {})
        (answer,) = understand([turn])
        if "state" in answer:
            state = answer["state"] if answer["text"].strip() else {}
        return answer

    read: Callable[[str, str | None], Utterance | UserError] = Utterance
    if requests and nbest:
        raise UserError("a line cannot be both a request and an n-best list", "give one of the two")
    if requests or nbest:
        read = nbest_reader(interpreter, weights) if nbest else _read_request
    encode, number, errors = json.JSONEncoder(ensure_ascii=False).encode, 0, 0

    def answer_lines(lines: Sequence[str | UserError]) -> list[tuple[str, str | None]]:
        turns = [read(line, language) if isinstance(line, str) else line for line in lines]
        answers = list(map(follow, turns)) if dialogue else understand(turns)
        return [(encode(answer), answer.get("error")) for answer in answers]

    batches = ready_lines()
    for answers in map(answer_lines, batches) if dialogue else in_forks(answer_lines, batches):
        write_lines(line for line, _ in answers)
        for _, error in answers:
            number += 1
            if error and (errors := errors + 1) <= _TOLD_ERRORS:
                tell(f"sluport: {STANDARD_INPUT}:{number}: {error}")
    if errors > _TOLD_ERRORS:
        raise UserError(f"{errors:,} of {number:,} lines were not tagged", "see their `error`")
    if errors:
        raise typer.Exit(2)


def _read_request(line: str, language: str | None) -> "Utterance | UserError":
    from pydantic import ValidationError

    from sluport.cli.server.messages import Request, explain

    try:
        request = Request.model_validate_json(line) if line.strip() else Request(text=line)
    except ValidationError as error:
        return explain(error.errors())
    return request.utterance(request.text)._replace(language=request.language or language)


@app.command()
def serve(
    models: Models,
    host: Annotated[str, Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any free port.")] = 8000,
    allow_host: Annotated[
        list[str] | None, Option(help="A host name that callers use, as of a proxy; repeatable.")
    ] = None,
    interval: Annotated[
        float, Option(min=0, help="Seconds between looks for a new model; 0 never looks.")
    ] = 1,
    acoustic_model: Annotated[
        str | None, Option(help="An acoustic model, as for `listen`, to load at the start.")
    ] = None,
    weights: WeightsFile = None,
    workers: Annotated[
        int, Option(min=1, max=256, help="Processes that answer; each uses a core.")
    ] = 1,
) -> None:
    """Serve the models over HTTP, with a page to try them on."""
    from sluport.cli.server.running import Served, serve_models

    served = Served(models, interval, acoustic_model, weights)
    serve_models(served, host, port, allow_host or (), workers)
