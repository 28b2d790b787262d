"""The stages that sample a corpus and train a tagger on the sample."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from sluport.pipelines.stages.job import Corpus, Job, Summary, combined, step
from sluport.pipelines.stages.logs import Logs, log_lines
from sluport.pipelines.stages.sections import Manual, manual_ids
from sluport.pipelines.stages.translation import Translator
from sluport.schemas.settings.tagger import TaggerSettings
from sluport.schemas.storage import files
from sluport.schemas.storage.store import Stage, fingerprint

if TYPE_CHECKING:
    from sluport.engines.tagging import sampling
    from sluport.engines.tagging.protocol import Teaching

# Past so many shards, a first pass finds how little of each the sample can need, or else every
# worker would send a sample of the full size.
PILOT_FROM_SHARDS = 256
_LOGS, _VARIANTS, _VECTORS = "logs.parquet", "variants.parquet", "vectors.npz"


class Tagger:
    """The part of a model that finds intents and concepts."""


class Taught:
    """Logs and variants of turns as a teacher tags them, and an encoder's word vectors."""


class Share:
    """Its summary says which part of a corpus can matter to the tagger's sample."""


@dataclass(frozen=True)
class Training:
    """Settings with their paths made absolute, known by what the user wrote and by their files."""

    settings: TaggerSettings
    given: TaggerSettings
    digests: tuple[str, ...]
    # The text of the users' rule files, by which the tagger too is shown values.
    rules: tuple[str, ...] = ()

    @classmethod
    def of(cls, given: TaggerSettings, folder: str, digests: Sequence[str] = ()) -> "Training":
        from sluport.engines.tagging.protocol import locate_settings

        return cls(locate_settings(given, folder), given, tuple(digests))

    @property
    def fingerprint(self) -> str:
        return fingerprint([self.given.model_dump(), self.digests, self.rules])

    def teacher(self, has_logs: bool) -> "Training | None":
        """It is known as a project's own tagger would be, so that either reuses the other."""
        from sluport.engines.tagging.protocol import find_engine

        engine = find_engine(self.settings.engine)
        settings, given = (engine.teacher(each, has_logs) for each in (self.settings, self.given))
        return replace(self, settings=settings, given=given) if settings and given else None


class Origin(NamedTuple):
    """The corpus that turns were ported from, the part that people did, and the translator."""

    source: Stage[Corpus]
    manual: Stage[Manual]
    translator: Stage[Translator]


def pilot(settings: TaggerSettings) -> "sampling.Pilot":
    from sluport.engines.tagging.sampling import Pilot

    return Pilot(settings)


@step(Share)
def find_share(to: Path, corpus: "sampling.Pilot") -> Summary:
    return {"share": corpus.share()}


def _share(stage: Stage[Share] | None) -> "sampling.Share":
    from sluport.engines.tagging.sampling import Share

    return Share(*stage.summary()["share"]) if stage else Share()


def turn_sample(settings: TaggerSettings, share: Stage[Share] | None) -> "sampling.TurnSample":
    from sluport.engines.tagging.sampling import TurnSample

    return TurnSample(settings, _share(share))


def source_sample(
    settings: TaggerSettings, share: Stage[Share] | None, manual: Stage[Manual]
) -> "sampling.SourceSample":
    from sluport.engines.tagging.sampling import SourceSample

    return SourceSample(settings, manual_ids(manual, tagged_only=True), _share(share))


@step(Tagger, heavy=True)
def fit_tagger(
    to: Path,
    corpus: "sampling.TurnSample",
    tagger_settings: Training,
    lists: Mapping[str, Sequence[str]],
    source: "sampling.SourceSample | None" = None,
    translator: Stage[Translator] | None = None,
    taught: Stage[Taught] | None = None,
) -> Summary:
    from sluport.engines.tagging.training import train_from_samples
    from sluport.engines.translation.registry import load_word_table

    words = load_word_table(translator.folder) if translator else {}
    more = read_teaching(taught) if taught else None
    return train_from_samples(
        corpus,
        to,
        tagger_settings.settings,
        source,
        lists,
        words,
        taught=more,
        rules=tagger_settings.rules,
    )


@step(Taught, heavy=True)
def teach(
    to: Path,
    teacher: Stage[Tagger],
    corpus: "sampling.TurnSample",
    source: "sampling.SourceSample | None",
    logs: Stage[Logs] | None,
    tagger_settings: Training,
) -> Summary:
    from sluport.engines.tagging.protocol import find_engine
    from sluport.schemas.storage.shards import write_shard

    settings, lines = tagger_settings.settings, log_lines(logs)
    engine, originals = find_engine(settings.engine), source.sample.turns() if source else []
    folder = files.local_folder(teacher.folder, engine)
    taught = engine.teach(folder, corpus.turns(), originals, lines, settings)
    write_shard(taught.logs, to / _LOGS)
    write_shard(taught.variants, to / _VARIANTS)
    if taught.vectors:
        taught.vectors.save(to / _VECTORS)
    return {"out_of_scope": len(lines) - len(taught.logs)}


def read_teaching(stage: Stage[Taught]) -> "Teaching":
    from sluport.engines.tagging.protocol import Teaching
    from sluport.engines.tagging.word_vectors import WordVectors
    from sluport.schemas.storage.shards import read_shard

    logs, variants = (list(read_shard(stage.path(name))) for name in (_LOGS, _VARIANTS))
    has_vectors = files.exists(path := stage.path(_VECTORS))
    return Teaching(logs, variants, WordVectors.load(path) if has_vectors else None)


def train_tagger(
    job: Job,
    corpus: Stage[Corpus],
    training: Training,
    lists: Mapping[str, Sequence[str]],
    origin: Origin | None = None,
    logs: Stage[Logs] | None = None,
) -> Stage[Tagger]:
    # Taggers that differ in other settings share their samples.
    sizing = TaggerSettings(seed=training.settings.seed, memory_mb=training.settings.memory_mb)

    def share(role: str, of: Stage[Corpus]) -> Stage[Share] | None:
        is_large = of.shards > PILOT_FROM_SHARDS
        return job.stage(role, find_share, combined(of, pilot, sizing)) if is_large else None

    sample = combined(corpus, turn_sample, sizing, share("pilot sample", corpus))
    source = translator = taught = None
    if origin:
        pilot_share, translator = share("source's pilot", origin.source), origin.translator
        source = combined(origin.source, source_sample, sizing, pilot_share, origin.manual)
    if first := training.teacher(logs is not None):
        teacher = job.stage("teacher", fit_tagger, sample, first, lists, source, translator)
        taught = job.stage("taught turns", teach, teacher, sample, source, logs, training)
    return job.stage("tagger", fit_tagger, sample, training, lists, source, translator, taught)
