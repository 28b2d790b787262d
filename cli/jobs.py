"""The commands that work on a project."""

import shlex
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from sluport.cli.engines import print_engines
from sluport.cli.summaries import print_check, print_each, print_outcomes, print_status
from sluport.cli.terminal import Json, ProjectFile, Target, print_json, progress, tell
from sluport.pipelines import api
from sluport.schemas.errors import UserError

if TYPE_CHECKING:
    from sluport.pipelines.commands.run import Outcome

HELD_STATUS = 3
WITH_BEAM_OPTIONS = {"allow_extra_args": True, "ignore_unknown_options": True}
app = typer.Typer()


def _conclude(run: Callable[[], "Outcome"], as_json: bool) -> None:
    from sluport.pipelines.commands.run import LanguagesError

    try:
        outcomes = run().languages
    except LanguagesError as error:
        print_outcomes(error.found, as_json)
        raise
    print_outcomes(outcomes, as_json)
    if any(outcome.is_held for outcome in outcomes.values()):
        raise typer.Exit(HELD_STATUS)


def beam_options(context: typer.Context, project: str) -> list[str]:
    if project.startswith("-") or (context.args and not context.args[0].startswith("--")):
        raise UserError("the arguments are out of order", "name one file, then the options")
    return context.args


@app.command()
def demo(
    folder: Annotated[str, Argument(help="Where to write it.")] = "sluport-demo",
    as_json: Json = False,
) -> None:
    """Write a small hotel project, French to Italian, and run it."""
    _conclude(lambda: api.demo(folder, progress()), as_json)
    tell(f'Try: echo "due notti a Roma" | sluport tag {shlex.quote(f"{folder}/out")}')


@app.command()
def init(
    folder: Annotated[str, Argument(help="The new project's folder.")],
    target: Annotated[list[str], Option(help="A language to port to, such as it; repeatable.")],
    source: Annotated[str | None, Option(help="The corpus's language, if it does not say.")] = None,
    train: Annotated[str | None, Option(help="Your corpus, or your bot's folder or file.")] = None,
    source_test: Annotated[str | None, Option(help="A test set in the source language.")] = None,
    target_test: Annotated[str | None, Option(help="A test set in the target language.")] = None,
    section: Annotated[
        list[str] | None, Option(help="Translations to copy in; repeatable.")
    ] = None,
    machine: Annotated[str | None, Option(help="An outside machine's translations.")] = None,
    glossary: Annotated[str | None, Option(help="Your terms in both languages.")] = None,
    massive: Annotated[bool, Option("--massive", help="Download and use MASSIVE.")] = False,
    archive: Annotated[str | None, Option(help="Your copy of MASSIVE's archive.")] = None,
    turns: Annotated[int | None, Option(min=0, help="The size of MASSIVE's section.")] = None,
) -> None:
    """Start a project from your corpus, or from MASSIVE."""
    if bool(train) == bool(massive or archive):
        raise UserError("a project needs one corpus", "give either --train or --massive")
    if train:
        tests = source_test, target_test
        path = api.init(folder, train, target, source, *tests, section or (), machine, glossary)
    elif len(target) > 1:
        raise UserError("a project from MASSIVE starts with one target", "give --target once")
    elif source:
        tell("reading MASSIVE (Amazon, CC BY 4.0)")
        path = api.init_massive(folder, source, target[0], archive, turns)
    else:
        raise UserError("MASSIVE has many languages", "give --source")
    print(path)
    quoted = shlex.quote(str(path))
    has_sections = any(file.is_file() for file in (path.parent / "sections").rglob("*"))
    output = f"{target[0]}1.xlsx --language {target[0]}" if len(target) > 1 else "section1.xlsx"
    choose = f"select {quoted} --words 1000 --output {output}"
    tell(f"Next: sluport {f'run {quoted}' if has_sections or machine else choose}")


@app.command(context_settings=WITH_BEAM_OPTIONS)
def run(
    context: typer.Context,
    project: ProjectFile = "project.toml",
    accept: Annotated[bool, Option("--accept", help="Make it current even if worse.")] = False,
    language: Target = None,
    as_json: Json = False,
) -> None:
    """Port, train, score and publish; redo only what has changed.

    Any other option is Beam's, such as --runner or --direct_num_workers. The exit status is 3
    if the run is significantly worse than the current one, and so was not made current.
    """
    options = beam_options(context, project)
    _conclude(lambda: api.run(project, options, progress(), accept, language), as_json)


@app.command(context_settings=WITH_BEAM_OPTIONS)
def curve(
    context: typer.Context,
    project: ProjectFile = "project.toml",
    step: Annotated[
        int | None, Option(min=0, help="Manual turns between points; 0 for no curve.")
    ] = None,
    ablation: Annotated[bool, Option("--ablation", help="Add feature sets one by one.")] = False,
    tune: Annotated[bool, Option("--tune", help="Try regularisations on target.dev.")] = False,
    language: Target = None,
    as_json: Json = False,
) -> None:
    """Run the project, and again with ever fewer translations: the learning curve."""
    options = beam_options(context, project)
    _conclude(
        lambda: api.curve(project, step, ablation, tune, options, progress(), language), as_json
    )


@app.command(context_settings=WITH_BEAM_OPTIONS)
def watch(
    context: typer.Context,
    project: ProjectFile = "project.toml",
    interval: Annotated[
        float, Option(min=0.1, help="Seconds between looks; a file must rest this long.")
    ] = 5,
    language: Target = None,
    as_json: Json = False,
) -> None:
    """Run again whenever sections, or other inputs, have changed and come to rest."""
    from sluport.pipelines.commands.run import LanguagesError

    outcomes = api.watch(project, interval, beam_options(context, project), tell, language)
    tell(f"watching {project}; Ctrl-C stops")
    for outcome in outcomes:
        if isinstance(outcome, LanguagesError):
            print_outcomes(outcome.found, as_json)
        if isinstance(outcome, Exception):
            tell(f"sluport: {outcome}; still watching")
        else:
            print_outcomes(outcome.languages, as_json)


@app.command()
def status(
    project: ProjectFile = "project.toml", language: Target = None, as_json: Json = False
) -> None:
    """Say what a run would redo, and why."""
    print_each(api.status(project, language), print_status, as_json)


@app.command()
def check(
    project: ProjectFile = "project.toml", language: Target = None, as_json: Json = False
) -> None:
    """Check the corpus, the sections and the test sets."""
    print_each(api.check(project, language), print_check, as_json)


@app.command()
def allow(
    project: ProjectFile = "project.toml",
    revoke: Annotated[bool, Option("--revoke", help="Take your consent back.")] = False,
    language: Target = None,
    as_json: Json = False,
) -> None:
    """Let runs call the project's outside engines and decoder, as they are set now, here."""
    print_engines(api.allow(project, revoke, language), as_json)


@app.command()
def buy(
    project: ProjectFile = "project.toml", language: Target = None, as_json: Json = False
) -> None:
    """Have the outside engines translate now, from this machine, what a run would send them."""
    print_engines(api.buy(project, progress(), language), as_json)


@app.command()
def select(
    words: Annotated[int, Option(min=1, help="The budget, in source words.")],
    output: Annotated[str, Option("--output", "-o", help=".xlsx, .xlf, .csv or .jsonl.")],
    project: ProjectFile = "project.toml",
    format: Annotated[str | None, Option(help="Such as xliff2, over the extension.")] = None,
    test: Annotated[
        bool, Option("--test", help="Commission a test set, which stays out of training.")
    ] = False,
    containing: Annotated[
        list[str] | None, Option(help="Only turns with this source word or phrase; repeatable.")
    ] = None,
    resend: Annotated[bool, Option("--resend", help="Allow turns that never came back.")] = False,
    force: Annotated[bool, Option("--force", help="Replace the file, whatever it holds.")] = False,
    language: Target = None,
    as_json: Json = False,
) -> None:
    """Write the turns that are most worth translating next, with the machine's drafts."""
    chosen = api.select(
        project, words, output, format, resend, force, language, test, containing or ()
    )
    if as_json:
        print_json(chosen)
    else:
        drafts = "pre-translated" if chosen["drafted"] else "no drafts, as no run is current yet"
        if test:
            drafts = "a test set, without drafts; put it among the sections when it comes back"
        print("{output}: {turns:,} turns, {words:,} words; ".format(**chosen) + drafts)
        if not chosen["has_sections_key"]:
            tell("the target has no key `sections` yet; name the file there when it comes back")
        if chosen["reworded"]:
            tell(
                "{reworded:,} drafts are people's translations of earlier wordings".format(**chosen)
            )
        if chosen["unmarked"]:
            tell("{unmarked:,} unchanged drafts in the sections wait for a mark".format(**chosen))
        if chosen["still_out"]:
            tell(
                "{still_out:,} turns sent out earlier were passed over; see --resend".format(
                    **chosen
                )
            )


@app.command(hidden=True)
def worker(
    id: Annotated[str, Option()], provision_endpoint: Annotated[str, Option("--provision_endpoint")]
) -> None:
    """Be one of a cluster's workers; the runner starts it."""
    from sluport.pipelines.runners.cluster_worker import serve

    serve(id, provision_endpoint)
