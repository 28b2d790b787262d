"""The commands that do one step on its own."""

from typing import Annotated, Literal

import typer
from typer import Argument, Option

from sluport.cli.lines import STANDARD_INPUT, input_batches
from sluport.cli.summaries import print_scores
from sluport.cli.terminal import (
    Force,
    Json,
    ReferenceTime,
    Target,
    parse_time,
    print_json,
    print_table,
    progress,
    tell,
    write_lines,
)
from sluport.pipelines import api
from sluport.schemas.errors import UserError
from sluport.schemas.progress import listening

app = typer.Typer()
Language = Annotated[str | None, Option(help="The language, if the files do not say.")]
Format = Annotated[str | None, Option("--to", help="The output's format, over its extension.")]


@app.command()
def translate(
    model: Annotated[str, Option(help="A project's output path, a model, or a moses.ini.")],
    nbest: Annotated[int, Option(min=0, max=1000, help="Moses's n-best lines.")] = 0,
    beam: Annotated[int | None, Option(min=1, max=2000, help="Hypotheses a stack.")] = None,
    engine: Literal["builtin", "moses"] = "builtin",
    binary: Annotated[str, Option(help="The program of --engine moses.")] = "moses",
    language: Target = None,
) -> None:
    """Translate one line at a time from standard input, with inline tags passed through."""
    from sluport.pipelines.commands.translate import translate_batches
    from sluport.schemas.settings.decoder import DecoderSettings

    settings = DecoderSettings(beam=beam, engine=engine, binary=binary)
    try:
        for lines in translate_batches(model, input_batches(), settings, nbest, language):
            write_lines(lines)
    except UserError as error:
        raise (
            error.at(STANDARD_INPUT, error.line) if error.line and not error.path else error
        ) from None


@app.command()
def normalise(
    language: Annotated[str, Option(help="The phrases' language, such as it.")],
    kind: Annotated[str, Option(help="Such as number, money, duration, time or date.")],
    reference_time: ReferenceTime = None,
    rules: Annotated[list[str] | None, Option(help="A rule file of yours; repeatable.")] = None,
) -> None:
    """Read one phrase a line from standard input; print its value, or an empty line."""
    from sluport.engines.values.resources import read_rule_file
    from sluport.engines.values.rules import Rules
    from sluport.schemas.turn import language_code

    texts: list[str] = []
    for path in rules or ():
        texts.append(read_rule_file(path, texts))
    time, reader = parse_time(reference_time), Rules.load(language_code(language), texts)
    # An unknown kind is refused before anyone has typed a line.
    reader.read("", kind)
    for batch in input_batches():
        write_lines(reader.read(phrase, kind, time) or "" for phrase in batch)


@app.command()
def train(
    corpora: Annotated[list[str], Argument(help="Tagged corpora of one language.")],
    output: Annotated[str, Option("--output", "-o", help="The model's folder, or a .zip.")],
    language: Language = None,
    project: Annotated[str | None, Option(help="A project that lends its settings.")] = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Train a model on corpora as they are, with no translation."""
    with listening(progress()):
        summary = api.train(corpora, output, language, project, force)
    if as_json:
        print_json(summary)
    else:
        print("{output}: trained on {trained_on:,} distinct turns of {turns:,}".format(**summary))


@app.command()
def score(
    references: str,
    hypotheses: Annotated[str, Argument(help="A corpus, or what `sluport tag` printed.")],
    language: Language = None,
    per_concept: Annotated[bool, Option("--per-concept", help="Add a row a concept.")] = False,
    trn: Annotated[str | None, Option(help="A folder for sclite's trn files.")] = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Score hypotheses against references: CER, F1, values and intents."""
    scores = api.score(references, hypotheses, language, trn, force)
    if as_json:
        print_json(scores)
        return
    print_scores([scores], {"turns": "turns", "concepts": "concepts"})
    if per_concept:
        columns = {"name": "concept", "references": "references", "precision": "precision"}
        print_table(scores["per_concept"], columns | {"recall": "recall", "f1": "F1"})
    print(scores["signature"])


@app.command()
def convert(
    source: str,
    output: str,
    language: Language = None,
    source_format: Annotated[str | None, Option("--from", help="The input's format.")] = None,
    format: Format = None,
    force: Force = False,
) -> None:
    """Write a corpus or a bot in another format, and say what that cannot hold."""
    for note in api.convert(source, output, language, source_format, format, force):
        tell(note)


@app.command()
def export(
    project: Annotated[str, Argument(help="A project file, or its output path.")],
    output: Annotated[str, Argument(help="A folder or .zip, or a corpus file.")],
    corpus: Annotated[bool, Option("--corpus", help="The corpus or bot, not the model.")] = False,
    format: Format = None,
    run: Annotated[str | None, Option(help="Another run than the current.")] = None,
    language: Target = None,
    force: Force = False,
) -> None:
    """Copy the model to one self-contained place, or write the ported corpus or bot.

    For the bot that is the project's source, give --to rasa, dialogflow or alexa.
    """
    for note in api.export(project, output, corpus, format, run, force, language):
        tell(note)
    print(output)
