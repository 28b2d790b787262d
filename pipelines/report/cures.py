"""The commands that start each cause's cure, as they are typed in the project's folder."""

import posixpath
import re
import shlex
from collections.abc import Iterator

from sluport.schemas.diagnosis import CAUSES, Cause, Diagnosis
from sluport.schemas.project import Project
from sluport.schemas.results import FORECAST_WORDS, Counts
from sluport.schemas.storage import files

# So many badly translated words go out for correction, at so many paid words for each.
_CORRECTED, _WORDS_EACH = 8, 40
# Reports are passed around, and a URL may hold a password or a signature.
_SECRETS = re.compile(r"(?<=://)[^/@]*:[^/@]*@|\?.*")


def command(project: Project, name: str, *options: str) -> str:
    path = posixpath.basename(project.path) if files.is_local(project.path) else project.path
    language = ("--language", project.settings.target.language) * project.is_multilingual
    return for_project(shlex.join(["sluport", name, path, *language, *options]), path)


def for_project(line: str, path: str) -> str:
    """A cure's command for the project at `path`, as seen from where it is typed."""
    program, name, _, *options = shlex.split(line)
    shown = path if files.is_local(path) else _SECRETS.sub("", path)
    place = f"./{shown}" if shown.startswith("-") else shown
    return shlex.join([program, name, place, *options]) if program == "sluport" else line


def _try_rule(cause: Cause, project: Project) -> Iterator[str]:
    """It prints an empty line until a rule reads the phrase."""
    for task in cause.worklist:
        if task["kind"] and task["words"].isprintable():
            kind = ("--language", project.settings.target.language, "--kind", task["kind"])
            reading = shlex.join(["sluport", "normalise", *kind])
            yield f"printf '%s\\n' {shlex.quote(task['words'])} | {reading}"
            return


def _commands(cause: Cause, project: Project, counts: Counts) -> Iterator[str]:
    stem = f"{project.settings.target.language}-{cause.name}"
    if cause.name == "mistranslated" and cause.still_by_machine:
        said = cause.still_by_machine[:_CORRECTED]
        budget = ("--words", str(_WORDS_EACH * max(len(said), 5)))
        containing = (f"--containing={word}" for word in said)
        yield command(project, "select", *budget, *containing, "--output", f"{stem}.xlsx")
    elif cause.name == "wording" and counts.ported_turns:
        yield command(project, "select", "--words", str(FORECAST_WORDS), "--output", f"{stem}.xlsx")
    elif cause.worklist:
        yield command(project, "diagnose", "--cause", cause.name, "--output", f"{stem}.csv")
    if cause.name == "value":
        yield from _try_rule(cause, project)


def with_commands(diagnosis: Diagnosis, project: Project, counts: Counts) -> Diagnosis:
    causes = tuple(
        cause.model_copy(update={"commands": tuple(_commands(cause, project, counts))})
        if CAUSES[cause.name].cure
        else cause
        for cause in diagnosis.causes
    )
    return diagnosis.model_copy(update={"causes": causes})
