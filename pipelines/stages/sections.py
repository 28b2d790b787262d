"""The stages that turn translators' files into pairs of turns."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path

from sluport.engines.corpus import sections as joining
from sluport.engines.corpus.matching import Candidates
from sluport.engines.corpus.provenance import Attributed
from sluport.engines.corpus.validation import section_findings
from sluport.pipelines.project.inputs import Inputs
from sluport.pipelines.project.sections import Returned, read_returned
from sluport.pipelines.project.sources import MachineFile, machine_files
from sluport.pipelines.project.validation import check_sections, too_few_pairs
from sluport.pipelines.stages.job import Corpus, Job, Summary, combined, step
from sluport.schemas.project import Project
from sluport.schemas.storage.store import Stage, fingerprint
from sluport.schemas.turn import Pair, count_words

# Readers of the folder as a corpus pass over a name with an underscore.
_SIDES = ("_source.parquet", "target.parquet")


class Sections(Corpus):
    """People's translations, each beside its source turn, in the order of their files."""


class Manual(Sections):
    """Some of them in the order of their ids, each with all its tags."""


@dataclass(frozen=True)
class SectionFiles:
    """Where a worker finds the sections. `digest` is that of what their rows teach."""

    run: str
    digest: str
    fingerprint: str
    project: Project = field(compare=False)
    inputs: Inputs = field(compare=False)
    # Whether some of a commissioned test set has come back in them.
    have_test: bool = False
    # At most so many of people's turns are there to learn from.
    turns: int = 0
    # The `machine` files, and the sections that have rows of a machine's.
    machine: tuple[MachineFile, ...] = field(default=(), compare=False)

    @classmethod
    def of(cls, project: Project, inputs: Inputs, returned: Returned, run: str) -> "SectionFiles":
        digest = fingerprint([returned.languages, returned.digest])
        files = {file.name: file.digest for file in inputs.sections}
        whole = fingerprint([digest, files, project.settings.checks.model_dump()])
        counts = returned.test_turns > 0, returned.training_turns
        return cls(run, digest, whole, project, inputs, *counts, machine_files(inputs, returned))


@lru_cache(maxsize=2)
def _read(files: SectionFiles) -> Returned:
    return read_returned(files.project, files.inputs)


def candidates_for(files: SectionFiles) -> Candidates:
    return Candidates([row for row in _read(files).rows if isinstance(row, Attributed)])


def read_pairs(stage: Stage[Sections]) -> list[Pair]:
    from sluport.schemas.storage.shards import read_shard

    return list(map(Pair, *(read_shard(stage.path(side)) for side in _SIDES)))


def manual_ids(stage: Stage[Sections], tagged_only: bool = False) -> frozenset[str]:
    return frozenset(t.id for _, t in read_pairs(stage) if t.tagged or not tagged_only)


def write_pairs(pairs: Sequence[Pair], folder: Path) -> Summary:
    from sluport.schemas.storage.shards import write_shard

    for at, side in enumerate(_SIDES):
        write_shard((pair[at] for pair in pairs), folder / side)
    return {"turns": len(pairs), "words": sum(count_words(pair.source.text) for pair in pairs)}


@step(Sections)
def join_candidates(
    to: Path, candidates: Candidates, source: Stage[Corpus], files: SectionFiles
) -> Summary:
    from sluport.schemas.storage.shards import write_rejects

    returned, project = _read(files), files.project
    sections = joining.join_sections(returned.rows, candidates, source.summary()["concepts"])
    findings = section_findings(sections)
    check_sections(sections, project, findings)
    returned.record(sections, project.output)
    if error := too_few_pairs(project, len(sections.pairs), sections):
        raise error
    write_rejects([*sections.rejects, *(stale.notice() for stale in sections.stale)], to, 0)
    order = {file.path: index for index, file in enumerate(sections.files)}
    places = {id: (order[path], line) for id, (path, line) in sections.places.items()}
    pairs = sorted(sections.pairs, key=lambda pair: places[pair.source.id])
    return write_pairs(pairs, to) | {
        "rejects": len(sections.rejects),
        "stale": len(sections.stale),
        **{key: findings[key] for key in ("files", "unmarked", "covered_concepts", "warnings")},
    }


def join_sections(job: Job, source: Stage[Corpus], files: SectionFiles) -> Stage[Sections]:
    """Later stages know it by what its rows teach, so that renaming a file retrains nothing."""
    candidates = combined(source, candidates_for, files)
    joined = job.stage("sections", join_candidates, candidates, source, files)
    return replace(joined, known_by=fingerprint([source.key, files.digest]))


@step(Manual)
def project_tags(to: Path, sections: Stage[Sections], first: int | None) -> Summary:
    """The `first` pairs, with the tags that translators left out projected from the source."""
    from sluport.engines.translation.projection import complete_pairs

    pairs = sorted(read_pairs(sections)[:first], key=lambda pair: pair.source.id)
    return write_pairs(complete_pairs(pairs), to)
