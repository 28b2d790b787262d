"""The commands that take audio."""

import json
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from sluport.cli.jobs import WITH_BEAM_OPTIONS, beam_options
from sluport.cli.terminal import (
    Force,
    Json,
    ReferenceTime,
    parse_time,
    print_json,
    print_table,
    progress,
    tell,
)
from sluport.pipelines import api
from sluport.schemas.defaults import DEFAULT_ACOUSTIC_MODEL, SYNTHESISED_TURNS
from sluport.schemas.errors import UserError

if TYPE_CHECKING:
    from sluport.engines.understanding.interpreter import Interpreter
    from sluport.engines.understanding.utterance import Utterance

app = typer.Typer()
Models = Annotated[
    list[str], Option("--model", help="A project's output path or an exported model; repeatable.")
]
AcousticModel = Annotated[
    str, Option(help="A Whisper model's name or folder, or the folder that `train-speech` wrote.")
]
WeightsFile = Annotated[str | None, Option(help="The weights.json that `tune-speech` wrote.")]
Table = Annotated[str, Argument(help="A corpus whose rows also have `audio`, or `nbest`.")]
Output = Annotated[str, Option("--output", "-o", help="A folder for results and n-best lists.")]


@app.command()
def listen(
    files: Annotated[list[str], Argument(help="WAV, FLAC, MP3 or Ogg files, one turn each.")],
    models: Models,
    acoustic_model: AcousticModel = DEFAULT_ACOUSTIC_MODEL,
    weights: WeightsFile = None,
    language: Annotated[str | None, Option(help="The files' language, if it is known.")] = None,
    reference_time: ReferenceTime = None,
    confidence: Annotated[bool, Option("--confidence", help="Add probabilities.")] = False,
    frame: Annotated[bool, Option("--frame", help="Add each turn's frame.")] = False,
) -> None:
    """Understand audio files; print one JSON line for each, as `tag` does."""
    from sluport.engines.speech.audio import read_audio_file
    from sluport.engines.understanding.utterance import Utterance

    time = parse_time(reference_time)
    listener = api.load_listener(*models, acoustic_model=acoustic_model, weights=weights)
    interpreter, failed = listener.rescorer.interpreter, False
    interpreter.check(Utterance("", language))
    for path in files:
        turn: Utterance | UserError
        try:
            turn = listener.transcribe(read_audio_file(path), language)
        except UserError as error:
            turn = error.at(path)
        (answer,) = interpreter.tag_each(
            [turn], reference_time=time, confidence=confidence, frame=frame
        )
        print_json(answer)
        if "error" in answer:
            tell(f"sluport: {answer['error']}")
            failed = True
    if failed:
        raise typer.Exit(2)


@app.command(context_settings=WITH_BEAM_OPTIONS)
def train_speech(
    context: typer.Context,
    models: Models,
    output: Annotated[
        str, Option("--output", "-o", help="The acoustic model's folder.")
    ] = "sluport-recogniser",
    recordings: Annotated[
        list[str] | None, Option(help="A table of `audio`, `language` and `text`; repeatable.")
    ] = None,
    voice: Annotated[
        list[str] | None, Option(help="A Piper voice's name or .onnx file; repeatable.")
    ] = None,
    synthesised: Annotated[
        int, Option(min=0, help="How many turns to synthesise in each language.")
    ] = SYNTHESISED_TURNS,
    phones: Annotated[str | None, Option(help="A phones.csv in which you changed units.")] = None,
    language_question: Annotated[bool, Option(help="Let trees ask for the language.")] = True,
    encoder: Annotated[
        str, Option(help="The Whisper model whose frames are used.")
    ] = DEFAULT_ACOUSTIC_MODEL,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Train one small recogniser of phones for the models' languages. Takes Beam options."""
    speech = recordings or (), voice or (), synthesised, phones, language_question, encoder
    flags = beam_options(context, output)
    trained = api.train_speech(models, output, *speech, flags, force, progress())
    if as_json:
        print_json(trained)
    else:
        columns = {"language": "language", "recorded_minutes": "minutes recorded"}
        columns |= {"synthesised_minutes": "synthesised", "units": "units"}
        print_table(trained["languages"], columns | {"shared_units": "shared"})
        print(
            "{units} units and {tied_states:,} tied states; {language_questions:,} of the trees' "
            "{questions:,} questions ask for the language.\n"
            "Give {path} as --acoustic-model.".format(**trained)
        )
    _tell_rejects(trained["rejects"])


@app.command(context_settings=WITH_BEAM_OPTIONS)
def score_speech(
    context: typer.Context,
    table: Table,
    models: Models,
    output: Output = "sluport-speech",
    acoustic_model: AcousticModel = DEFAULT_ACOUSTIC_MODEL,
    weights: WeightsFile = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Score a table of recordings: word errors, language choice and CER. Takes Beam options."""
    flags = beam_options(context, table)
    scores = api.score_speech(table, models, output, acoustic_model, weights, flags, force)
    if as_json:
        print_json(scores)
    else:
        columns = {"condition": "condition", "language": "language", "turns": "turns"}
        columns |= {"wer": "WER", "wer_interval": "95%", "language_accuracy": "right language"}
        print_table(scores["rows"], columns | {"cer": "CER", "intent_accuracy": "intents"})
        tests = [c["test"] | {"against": c["baseline"]} for c in scores["comparisons"]]
        columns = {"against": "the last system against", "metric": "metric"}
        print_table(tests, columns | {"difference": "change", "interval": "95%", "p_value": "p"})
    _conclude(scores["rejects"])


@app.command(context_settings=WITH_BEAM_OPTIONS)
def tune_speech(
    context: typer.Context,
    table: Table,
    models: Models,
    output: Output = "sluport-speech",
    acoustic_model: AcousticModel = DEFAULT_ACOUSTIC_MODEL,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Fit the weights of rescoring to a table of held-out recordings. Takes Beam options."""
    tuned = api.tune_speech(
        table, models, output, acoustic_model, beam_options(context, table), force
    )
    if as_json:
        print_json(tuned)
    else:
        print("{path}: tuned on {turns:,} turns; give it as --weights".format(**tuned))
    _conclude(tuned["rejects"])


def nbest_reader(
    interpreter: "Interpreter", weights: str | None
) -> Callable[[str, str | None], "Utterance | UserError"]:
    """Gives the best hypothesis of a line of `tag --nbest`, or what is wrong with the line."""
    from sluport.engines.speech.rescoring import Rescorer
    from sluport.schemas.speech import load_weights, parse_nbest

    rescorer = Rescorer(interpreter, load_weights(weights))

    def read(line: str, language: str | None) -> "Utterance | UserError":
        try:
            given = json.loads(line.strip() or "[]")
        except (ValueError, RecursionError):
            return UserError("the line is not JSON", "give one n-best list a line")
        try:
            return rescorer.best([parse_nbest(given)], language)
        except UserError as error:
            return error

    return read


def _tell_rejects(rejects: Sequence[str]) -> None:
    for reason in rejects:
        tell(f"sluport: left out {reason}")


def _conclude(rejects: Sequence[str]) -> None:
    _tell_rejects(rejects)
    if rejects:
        raise typer.Exit(2)
