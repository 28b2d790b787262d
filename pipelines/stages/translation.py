"""The stages that learn to translate, and that port the corpus."""

from collections.abc import Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from sluport.pipelines.stages.job import Corpus, Job, Summary, combined, step, transform
from sluport.pipelines.stages.logs import Logs, log_passages
from sluport.pipelines.stages.sections import Manual, manual_ids, read_pairs
from sluport.pipelines.stages.sources import Checked, Glossary, check_enough, load_glossary
from sluport.pipelines.stages.values import METHODS_FILE, Methods
from sluport.schemas.project import Settings
from sluport.schemas.settings.decoder import DecoderSettings
from sluport.schemas.settings.translation import TranslationSettings
from sluport.schemas.storage import files
from sluport.schemas.storage.store import Stage
from sluport.schemas.turn import Pair, Turn

if TYPE_CHECKING:
    from apache_beam.pvalue import PCollection

    from sluport.engines.translation.outside.weighing import OutsideSample
    from sluport.engines.translation.protocol import Material

UNTAUGHT, COMPARISON = "outside translators judged", "translators compared"
# Within a ported corpus: the translations that were not the best. Readers pass over the name.
_OTHERS = "_others"


class Translator:
    """What translates turns, with their concepts."""


class Comparison:
    """Its summary has each outside translator's score beside ours, on people's turns."""


class Ported(Corpus):
    """The whole corpus in the new language: people's turns and the better machine's."""


class Aids(NamedTuple):
    """What teaches our translator beside people's translations."""

    outside: Stage[Checked] | None = None
    glossary: Stage[Glossary] | None = None
    native: Stage[Corpus] | None = None
    logs: Stage[Logs] | None = None


def outside_sample(manual: Stage[Manual]) -> "OutsideSample":
    from sluport.engines.translation.outside.weighing import OutsideSample

    return OutsideSample(manual_ids(manual))


def _scores(comparison: Stage[Comparison]) -> dict[str, dict[str, Any]]:
    return dict(comparison.summary()["makers"])


def _material(
    outside: "OutsideSample | None",
    untaught: Stage[Comparison] | None,
    aids: Aids,
    languages: tuple[str, str],
) -> "Material":
    """Outside translations teach only once they have been compared with the `untaught` ones."""
    from sluport.engines.text.tokens import words
    from sluport.engines.translation.outside.weighing import is_weak
    from sluport.engines.translation.protocol import Material
    from sluport.schemas.storage.shards import stored_turns

    text = list(stored_turns(aids.native.folder)) if aids.native else []
    passages = log_passages(aids.logs, partial(words, language=languages[1]))
    strong, weak = list[Pair](), list[Pair]()
    if outside and untaught:
        scores = _scores(untaught)
        for pair, maker in outside.checked(of_people=False):
            (weak if is_weak(maker, scores) else strong).append(pair)
    return Material(strong, weak, load_glossary(aids.glossary), text, languages, passages)


@step(Translator, heavy=True)
def fit_translator(
    to: Path,
    manual: Stage[Manual],
    outside: "OutsideSample | None",
    comparison: Stage[Comparison] | None,
    other_sources: Aids,
    languages: tuple[str, str],
    translation_settings: TranslationSettings,
) -> Summary:
    from sluport.engines.translation import registry

    more = _material(outside, comparison, other_sources, languages)
    pairs = read_pairs(manual)
    if other_sources.outside and not more.glossary:
        check_enough(other_sources.outside, len(pairs) + len(more.outside))
    return registry.train_translator(pairs, to, translation_settings, more)


@step(Comparison, heavy=True)
def compare_translators(
    to: Path,
    manual: Stage[Manual],
    outside: "OutsideSample",
    comparison: Stage[Comparison] | None,
    other_sources: Aids,
    languages: tuple[str, str],
    translation_settings: TranslationSettings,
) -> Summary:
    from tempfile import TemporaryDirectory

    from sluport.engines.translation import registry
    from sluport.engines.translation.outside.weighing import compare
    from sluport.engines.translation.porting import translate_turns

    def translate(pairs: Sequence[Pair], turns: Sequence[Turn]) -> list[Turn | Exception]:
        untuned = translation_settings.model_copy(update={"tune": False})
        with TemporaryDirectory(prefix="sluport-") as trial:
            more = _material(outside, comparison, other_sources, languages)
            registry.train_translator(pairs, Path(trial), untuned, more)
            with closing(registry.load_translator(Path(trial), DecoderSettings())) as translator:
                return translate_turns(translator, turns)

    return {"makers": compare(read_pairs(manual), outside.checked(of_people=True), translate)}


def train_translator(
    job: Job, manual: Stage[Manual], aids: Aids, settings: Settings
) -> tuple[Stage[Translator], tuple[Stage[Comparison], ...]]:
    """Our translator; and how outside ones compare with it, before and after they teach it."""
    rest = aids, settings.languages, settings.translation
    if aids.outside is None:
        return job.stage("translator", fit_translator, manual, None, None, *rest), ()
    sample = combined(aids.outside, outside_sample, manual)
    before = job.stage(UNTAUGHT, compare_translators, manual, sample, None, *rest)
    after = job.stage(COMPARISON, compare_translators, manual, sample, before, *rest)
    return job.stage("translator", fit_translator, manual, sample, before, *rest), (before, after)


@transform(Ported)
def port_corpus(
    ready: "PCollection[None]",
    to: Stage[Ported],
    source: Stage[Corpus],
    manual: Stage[Corpus],
    translator: Stage[Translator],
    outside: Stage[Checked] | None,
    comparisons: Sequence[Stage[Comparison]],
    methods: Stage[Methods],
    languages: tuple[str, str],
    decoder_settings: DecoderSettings,
    max_rejects: float,
) -> Any:
    """Translates the turns that `manual` lacks, with their values checked on both sides."""
    import apache_beam as beam

    from sluport.transforms.outside import WeighOutside
    from sluport.transforms.shards import DropTurnsOf, ReadShards, WriteShards
    from sluport.transforms.translate import TranslateTurns
    from sluport.transforms.values import CheckValues, NormaliseValues

    translated = (
        ready
        | ReadShards(source.folder)
        | DropTurnsOf(manual.folder)
        | NormaliseValues(methods.path(METHODS_FILE), languages)
        | TranslateTurns(translator.folder, decoder_settings)
        | CheckValues(methods.path(METHODS_FILE), languages)
    )
    if outside:
        scores = partial(_all_scores, comparisons)
        translated |= WeighOutside(outside.folder, manual.folder, scores, to.path(_OTHERS))
    return (
        translated
        | WriteShards(to.folder, "ported")
        | "AddManual" >> beam.Map(partial(_with_manual, manual, to, max_rejects))
    )


def _all_scores(comparisons: Sequence[Stage[Comparison]]) -> list[dict[str, dict[str, Any]]]:
    return list(map(_scores, comparisons))


def _with_manual(
    manual: Stage[Corpus], to: Stage[Ported], max_rejects: float, tally: Any
) -> Summary:
    tally.check(max_rejects)
    files.copy(manual.path("manual.parquet"), to.path("manual.parquet"))
    return dict(tally.summary())


def _shards_in(folders: Sequence[str]) -> list[tuple[int, str]]:
    from sluport.schemas.storage.shards import shard_paths

    return list(enumerate(path for folder in folders for path in shard_paths(folder)))


def _renumbered(numbered: tuple[int, str]) -> Any:
    from sluport.schemas.storage.shards import Shard, load_shard

    return Shard(numbered[0], load_shard(numbered[1]).turns)


@transform(Corpus)
def pool_turns(
    ready: "PCollection[None]",
    to: Stage[Corpus],
    ported: Stage[Ported],
    native: Stage[Corpus] | None,
) -> Any:
    import apache_beam as beam

    from sluport.transforms.flow import Distribute
    from sluport.transforms.shards import Tally, WriteShards

    folders = [ported.folder, ported.path(_OTHERS), *([native.folder] if native else [])]
    return (
        ready
        | Distribute(partial(_shards_in, folders))
        | "Read" >> beam.Map(_renumbered)
        | WriteShards(to.folder, "training")
        | "Count" >> beam.Map(Tally.summary)
    )


def training_corpus(
    job: Job, ported: Stage[Ported], outside: Stage[Checked] | None, native: Stage[Corpus] | None
) -> Stage[Corpus]:
    """All that teaches the model: both translators' turns, and those written in the language."""
    return job.stage("training corpus", pool_turns, ported, native) if outside or native else ported
