"""The stages that read `machine` files and glossaries, and check what came from outside."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from sluport.engines.corpus.folds import fold_of
from sluport.pipelines.project.glossaries import glossaries
from sluport.pipelines.project.inputs import InputFile
from sluport.pipelines.project.sources import MachineFile
from sluport.pipelines.stages.job import Corpus, Job, Summary, combined, step, transform
from sluport.pipelines.stages.sections import Manual, SectionFiles, Sections, read_pairs
from sluport.pipelines.stages.values import METHODS_FILE, Methods
from sluport.schemas.errors import UserError
from sluport.schemas.identity import wording
from sluport.schemas.limits import MIN_PAIRS
from sluport.schemas.sources import OUTCOMES, Example, Outside
from sluport.schemas.storage import files
from sluport.schemas.storage.store import Stage, fingerprint
from sluport.schemas.turn import Turn

if TYPE_CHECKING:
    from apache_beam.pvalue import PCollection

    from sluport.engines.translation import glossary as entries
    from sluport.engines.translation.outside.weighing import NativeSample

MACHINE, GLOSSARY, CHECKED = "target.machine", "target.glossary", "outside translations"
_GLOSSARY_FILE = "glossary.json"
_LISTED_UNREADABLE = 100
# Of each maker and outcome.
_EXAMPLES = 3


class MachineRows:
    """The rows of `machine` files, not yet joined to the source."""


class Glossary:
    """The entries of the glossaries that bear on the source."""


class Checked(Corpus):
    """The outside translations that passed, in shards that are named as the source's are."""


class Sources(NamedTuple):
    """What a target has beside its sections."""

    machine: Stage[MachineRows] | None = None
    bought: Stage[Corpus] | None = None
    glossary: Stage[Glossary] | None = None


@dataclass(frozen=True)
class GlossaryFiles:
    files: tuple[InputFile, ...]

    @property
    def fingerprint(self) -> str:
        return fingerprint([(file.name, file.digest) for file in self.files])


def _store_rows(
    numbered: tuple[int, MachineFile], folder: str, test_turns: frozenset[str]
) -> tuple[str, dict[str, int]]:
    from sluport.schemas.storage.machine_rows import write_rows
    from sluport.schemas.storage.shards import shard_name, write_rejects

    (number, given), name = numbered, numbered[1].file.name
    rows, bad = given.read()
    write_rejects(bad[:_LISTED_UNREADABLE], folder, number)
    kept = [
        row
        for row in rows
        if not (test_turns and row.source and row.target and wording(row.source.text) in test_turns)
    ]
    left_out = {"unreadable": len(bad), "commissioned": len(rows) - len(kept)}
    stored = write_rows(kept, name, files.join(folder, shard_name(number)))
    return name, {"rows": stored + sum(left_out.values()), **left_out}


def _by_file(counts: Sequence[tuple[str, dict[str, int]]]) -> list[Summary]:
    return [{"files": dict(sorted(counts))}] if counts else []


@transform(MachineRows)
def read_machine_files(
    ready: "PCollection[None]",
    to: Stage[MachineRows],
    files: Sequence[MachineFile],
    test_turns: tuple[str, ...],
) -> Any:
    import apache_beam as beam
    from apache_beam.transforms.combiners import ToList

    from sluport.transforms.flow import Distribute

    return (
        ready
        | Distribute(list(enumerate(files)))
        | "Read" >> beam.Map(_store_rows, to.folder, frozenset(test_turns))
        | ToList()
        | "Count" >> beam.FlatMap(_by_file)
    )


def vocabulary() -> "entries.Vocabulary":
    from sluport.engines.translation.glossary import Vocabulary

    return Vocabulary()


@step(Glossary, heavy=True)
def select_entries(
    to: Path,
    source: "entries.Vocabulary",
    files: GlossaryFiles,
    languages: tuple[str, str],
    test_turns: tuple[str, ...],
) -> Summary:
    from sluport.engines.translation.glossary import relevant

    given = dict(glossaries(files.files, languages))
    glossary = relevant(given.values(), source, languages).without(test_turns)
    glossary.save(to / _GLOSSARY_FILE)
    return {
        "entries": sum(map(len, given.values())),
        "terms": len({entry.source for entry in glossary.terms}),
        "phrases": len({entry.source for entry in glossary.senses}),
        "sentences": len(glossary.sentences),
    }


def load_glossary(stage: Stage[Glossary] | None) -> "entries.Glossary | None":
    from sluport.engines.translation.glossary import Glossary

    return Glossary.load(stage.path(_GLOSSARY_FILE)) if stage else None


@step(Glossary)
def entries_outside_fold(
    to: Path, glossary: Stage[Glossary], sections: Stage[Sections], fold: int
) -> Summary:
    """Without the sentences that are people's turns in this fold."""
    from sluport.engines.translation.glossary import Glossary

    held_out = (wording(turn.text) for turn, _ in read_pairs(sections) if fold_of(turn) == fold)
    kept = Glossary.load(glossary.path(_GLOSSARY_FILE)).without(held_out)
    kept.save(to / _GLOSSARY_FILE)
    return {"sentences": len(kept.sentences)}


def read_sources(job: Job, given: SectionFiles, source: Stage[Corpus]) -> Sources:
    machine = glossary = None
    if given.machine:
        machine = job.stage(MACHINE, read_machine_files, given.machine, given.inputs.commissioned)
    if given.inputs.glossary:
        named, languages = GlossaryFiles(given.inputs.glossary), given.project.settings.languages
        words, tests = combined(source, vocabulary), given.inputs.commissioned
        glossary = job.stage(GLOSSARY, select_entries, words, named, languages, tests)
    return Sources(machine, glossary=glossary)


def native_sample() -> "NativeSample":
    from sluport.engines.translation.outside.weighing import NativeSample

    return NativeSample()


@step(Corpus)
def write_native_sample(to: Path, corpus: "NativeSample") -> Summary:
    from sluport.schemas.storage.shards import shard_name, write_shard

    write_shard(turns := corpus.turns(), to / shard_name(0))
    return {"turns": len(turns)}


def sample_native(job: Job, corpora: Mapping[str, Stage[Corpus]]) -> Stage[Corpus] | None:
    """Enough of `target.train` to show how people write the language."""
    if native := corpora.get("target.train"):
        return job.stage("native sample", write_native_sample, combined(native, native_sample))
    return None


def _reviewer(
    manual: Stage[Manual],
    native: Stage[Corpus] | None,
    glossary: Stage[Glossary] | None,
    methods: Stage[Methods],
    languages: tuple[str, str],
) -> tuple[Callable[..., Any], Callable[[Turn], Turn]]:
    from sluport.engines.translation.outside.review import review
    from sluport.engines.values.porting import ValueCheck
    from sluport.schemas.storage.shards import stored_turns

    check = ValueCheck.load(methods.path(METHODS_FILE), *languages)
    return partial(
        review,
        people=read_pairs(manual),
        native=list(stored_turns(native.folder)) if native else [],
        glossary=load_glossary(glossary),
        mend=lambda source, turn: check.target(source, turn)[0],
    ), check.source


def _turns_in(corpus: Stage[Corpus]) -> int:
    return int(corpus.summary()["turns"])


@transform(Checked)
def check_translations(
    ready: "PCollection[None]",
    to: Stage[Checked],
    source: Stage[Corpus],
    sources: Sources,
    manual: Stage[Manual],
    native: Stage[Corpus] | None,
    methods: Stage[Methods],
    languages: tuple[str, str],
) -> Any:
    import apache_beam as beam

    from sluport.schemas.storage.machine_rows import Sightings
    from sluport.transforms.outside import Review, ReviewOutside
    from sluport.transforms.shards import WriteShards

    rows, bought = (stage.folder if stage else None for stage in sources[:2])
    load = partial(_reviewer, manual, native, sources.glossary, methods, languages)
    review = Review(rows, bought, Sightings.under(to.root), load, to.folder)
    return (
        ready
        | ReviewOutside(source.folder, partial(_turns_in, source), review)
        | WriteShards(to.folder, "outside")
        | "Count" >> beam.Map(partial(_outcomes, to))
    )


def _of_blocks(checked: Stage[Checked], folder: str) -> Iterator[Any]:
    for name in sorted(files.names(checked.path(folder))):
        yield from files.read_json(checked.path(folder, name)) if name.endswith(".json") else ()


def _examples(checked: Stage[Checked]) -> Iterator[Example]:
    from sluport.transforms.outside import EXAMPLES

    seen = Counter[tuple[str, str]]()
    for outcome, (maker, line, id, reason) in _of_blocks(checked, EXAMPLES):
        seen[maker, outcome] += 1
        if seen[maker, outcome] <= _EXAMPLES:
            yield Example(maker=maker, line=line, id=id, outcome=outcome, reason=reason)


def _outcomes(to: Stage[Checked], tally: Any) -> Summary:
    """By maker: how many translations had each outcome, and how many rows belong to a turn."""
    from sluport.transforms.outside import MATCHED

    makers: dict[str, dict[str, int]] = {}
    for key, count in sorted(tally.counts.items()):
        outcome, _, maker = key.partition("\t")
        if maker:
            makers.setdefault(maker, {})[outcome] = count
    matched = Counter(file for file, _ in set(map(tuple, _of_blocks(to, MATCHED))))
    return {
        "turns": tally.counts["turns"],
        "makers": makers,
        "matched": dict(matched),
        "examples": [example.model_dump() for example in _examples(to)],
    }


def check_enough(checked: Stage[Checked], usable: int) -> None:
    """Raises `UserError`, with the commonest fault, if too few translations are left."""
    if usable < MIN_PAIRS:
        makers = checked.summary()["makers"].items()
        faults = [
            (n, m, o) for m, found in makers for o, n in found.items() if o not in Outside.USED
        ]
        cause = f"{usable} translations can be used, of the {MIN_PAIRS} that a run needs"
        if not faults:
            raise UserError(cause, "give more, each with its source turn's id or text")
        count, maker, outcome = max(faults)
        cause += f": {count:,} rows are left out, each because {OUTCOMES[outcome]}"
        raise UserError(cause, "check that they are this source's, in this language", maker)


def check_outside(
    job: Job,
    source: Stage[Corpus],
    sources: Sources,
    manual: Stage[Manual],
    native: Stage[Corpus] | None,
    methods: Stage[Methods],
    languages: tuple[str, str],
) -> Stage[Checked] | None:
    if not (sources.machine or sources.bought):
        return None
    return job.stage(
        CHECKED, check_translations, source, sources, manual, native, methods, languages
    )
