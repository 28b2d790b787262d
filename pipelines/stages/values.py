"""The stages that choose how each concept gets its value, and learn the values."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from sluport.engines.values.resources import Resources
from sluport.pipelines.stages.job import Corpus, Job, Summary, combined, step
from sluport.pipelines.stages.sections import Sections, read_pairs
from sluport.schemas.storage import files
from sluport.schemas.storage.store import Stage

if TYPE_CHECKING:
    from sluport.engines.values import choice, methods, training

# The value methods, with the users' rules and lists.
METHODS_FILE = "methods.json"


# With less than this percentage read, a concept's rules or list need adding to.
_POORLY_READ = 70
_MOST_NAMED = 12


class Methods:
    """For each concept: a rule, a list, a classifier or nothing."""


class Values:
    """The part of a model that gives concepts their values."""


def mentions(resources: Resources) -> "choice.Mentions":
    from sluport.engines.values.choice import Mentions

    return Mentions(resources)


@step(Methods, heavy=True)
def write_methods(to: Path, source: "choice.Mentions", value_settings: Resources) -> Summary:
    stored = {"methods": source.choose_methods().to_json(), "resources": value_settings.to_json()}
    files.write_json(to / METHODS_FILE, stored)
    return {"unfound": list(value_settings.unfound)}


def choose_methods(job: Job, source: Stage[Corpus], resources: Resources) -> Stage[Methods]:
    sample = combined(source, mentions, resources)
    return job.stage("value methods", write_methods, sample, resources)


def read_methods(stage: Stage[Methods]) -> "methods.Methods":
    from sluport.engines.values.methods import Methods

    return Methods.from_json(files.read_json(stage.path(METHODS_FILE))["methods"])


@step(Corpus)
def check_manual_values(
    to: Path, manual: Stage[Sections], methods: Stage[Methods], languages: tuple[str, str]
) -> Summary:
    """People's translations, in which a value that a translator changed gives way."""
    from sluport.engines.values.porting import ValueCheck
    from sluport.schemas.storage.shards import write_shard

    check, pairs = ValueCheck.load(methods.path(METHODS_FILE), *languages), read_pairs(manual)
    write_shard((check.target(*pair)[0] or pair.target for pair in pairs), to / "manual.parquet")
    return {"turns": len(pairs)}


def value_examples(methods: Stage[Methods]) -> "training.ValueExamples":
    from sluport.engines.values.training import ValueExamples

    return ValueExamples(read_methods(methods))


@step(Values)
def write_values(
    to: Path, corpus: "training.ValueExamples", value_settings: Resources, language: str
) -> Summary:
    return corpus.train(to, value_settings, language)


def train_values(
    job: Job, corpus: Stage[Corpus], methods: Stage[Methods], resources: Resources, language: str
) -> Stage[Values]:
    examples = combined(corpus, value_examples, methods)
    return job.stage("values", write_values, examples, resources, language)


def coverage_notes(values: Summary, language: str) -> Iterator[str]:
    """From the summary of the target's values; the least read concepts come first."""
    shares = sorted((row["read"], name) for name, row in values.get("read", {}).items())
    if not shares:
        return
    named = ", ".join(f"{name} {share:.0f}%" for share, name in shares[:_MOST_NAMED])
    more = f", and {len(shares) - _MOST_NAMED} more" if len(shares) > _MOST_NAMED else ""
    cure = "; a rule file or a list under [values] reads more" * (shares[0][0] < _POORLY_READ)
    yield f"mentions whose value is read in the target language ({language}): {named}{more}{cure}"


def unfound_notes(methods: Summary) -> Iterator[str]:
    """From the summary of the value methods."""
    if names := methods.get("unfound"):
        yield (
            f"the bot finds {', '.join(names)} with no example, and `tag` and `serve` do not; "
            "tag some examples, or export the bot, which keeps its extractors"
        )
