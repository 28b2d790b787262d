"""The stages that find the cause of each error, and draw machine turns for the report."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from sluport.pipelines.stages.job import Corpus, Summary, step
from sluport.pipelines.stages.scores import Scores, read_tagged
from sluport.pipelines.stages.sections import Manual, read_pairs
from sluport.pipelines.stages.translation import Translator
from sluport.pipelines.stages.values import Methods, read_methods
from sluport.schemas.diagnosis import Diagnosis, TranslatorSample
from sluport.schemas.gc import gc_paused
from sluport.schemas.scores import Versioned
from sluport.schemas.storage.store import Stage
from sluport.schemas.turn import Pair

if TYPE_CHECKING:
    from sluport.engines.diagnosis.causes import Examiner
    from sluport.engines.diagnosis.errors import Judged
    from sluport.engines.diagnosis.lessons import Lessons
    from sluport.engines.diagnosis.samples import OutsideTurns, TurnsById

DIAGNOSIS, OF_FOLDS = "diagnosis", "diagnosis of the folds"
_FILE = "examination.json"


class Examination(Versioned):
    version: int = 1
    diagnosis: Diagnosis | None = None
    machine_turns: tuple[TranslatorSample, ...] = ()

    @classmethod
    def of(cls, stage: "Stage[Examination]") -> "Examination":
        return cls.load(stage.path(_FILE))


class Port(NamedTuple):
    """What the published model was made from. `corpora` are the source and any `target.train`."""

    corpora: Sequence[Stage[Corpus]]
    manual: Stage[Manual]
    translator: Stage[Translator]
    methods: Stage[Methods]


class Trial(NamedTuple):
    """A fold's tagged turns, and what the model that tagged them was made from."""

    scores: Stage[Any]
    manual: Stage[Manual]
    translator: Stage[Translator]


def _size(corpora: Sequence[Stage[Corpus]]) -> int:
    return sum(corpus.summary().get("turns", 0) for corpus in corpora)


def turns_by_id(corpora: Sequence[Stage[Corpus]]) -> "TurnsById":
    from sluport.engines.diagnosis.samples import TurnsById

    return TurnsById(_size(corpora))


def outside_turns(corpora: Sequence[Stage[Corpus]]) -> "OutsideTurns":
    from sluport.engines.diagnosis.samples import OutsideTurns

    return OutsideTurns(_size(corpora))


class Published:
    """What the published model learnt from, as far as the samples of its corpora have it."""

    def __init__(
        self, port: Port, source: "TurnsById", training: "TurnsById", outside: "OutsideTurns | None"
    ) -> None:
        self.port, self.people, self.share = port, read_pairs(port.manual), source.share
        self.sources = {t.id: t for t in (*source.turns(), *(pair.source for pair in self.people))}
        self.makers = outside.makers() if outside else {}
        self.lessons = self.lessons_of(training, self.people, port.translator)

    def lessons_of(
        self, training: "TurnsById", people: Sequence[Pair], translator: Stage[Translator]
    ) -> "Lessons":
        """People's turns all count, also those that the sample of a large corpus lacks."""
        from sluport.engines.diagnosis.lessons import Lessons
        from sluport.engines.translation.registry import load_word_table

        turns = training.turns()
        sampled = {turn.id for turn in turns if turn.origin == "manual"}
        turns += (target for _, target in people if target.id not in sampled)
        table, summary = load_word_table(translator.folder), translator.summary()
        copied = summary.get("copied_concepts", ())
        return Lessons(list(self.sources.values()), turns, table, copied, self.makers)

    def examiner(self) -> "Examiner":
        from sluport.engines.diagnosis.causes import Examiner
        from sluport.engines.diagnosis.errors import Label

        counts = Counter[Label]()
        for summary in (corpus.summary() for corpus in self.port.corpora):
            for key, is_intent in (("concepts", False), ("intents", True)):
                counts.update({Label(name, is_intent): n for name, n in summary[key].items()})
        people = [pair.target for pair in self.people]
        return Examiner(self.lessons, people, counts, read_methods(self.port.methods))

    def diagnose(
        self,
        trials: Sequence[tuple[Sequence["Judged"], "Lessons"]],
        basis: Literal["test", "held_out"],
        of_turns: int,
    ) -> Diagnosis:
        from sluport.engines.diagnosis.ranking import diagnose

        found = diagnose(trials, self.examiner(), basis, of_turns)
        return found.model_copy(update={"corpus_share": 100 * self.share})


@step(Examination)
@gc_paused()
def diagnose_test(
    to: Path,
    port: Port,
    source: "TurnsById",
    training: "TurnsById",
    outside: "OutsideTurns | None",
    scores: Stage[Scores] | None,
    source_test: Stage[Corpus] | None,
) -> Summary:
    """With no test set, it only draws the machine's turns."""
    from sluport.engines.diagnosis.errors import Judged
    from sluport.engines.diagnosis.samples import machine_turns
    from sluport.schemas.storage.shards import stored_turns

    diagnosis = None
    if scores and (tagged := read_tagged(scores)):
        ids = (reference.id for reference, _ in tagged)
        originals = {
            t.id: t for t in (stored_turns(source_test.folder, ids) if source_test else ())
        }
        judged = [Judged(*both, originals.get(both[0].id)) for both in tagged]
        published = Published(port, source, training, outside)
        turns = scores.summary()["scores"]["scores"]["turns"]
        diagnosis = published.diagnose([(judged, published.lessons)], "test", turns)
    shown = machine_turns({turn.id: turn for turn in source.turns()}, training.turns(), outside)
    Examination(diagnosis=diagnosis, machine_turns=tuple(shown)).save(to / _FILE)
    return {}


@step(Examination)
@gc_paused()
def diagnose_folds(
    to: Path,
    port: Port,
    source: "TurnsById",
    training: "TurnsById",
    outside: "OutsideTurns | None",
    folds: Sequence[Trial],
    first_training: "TurnsById",
    second_training: "TurnsById",
) -> Summary:
    from sluport.engines.diagnosis.errors import Judged

    published = Published(port, source, training, outside)
    trials = [
        (
            [Judged(*both, published.sources.get(both[0].id)) for both in read_tagged(fold.scores)],
            published.lessons_of(turns, read_pairs(fold.manual), fold.translator),
        )
        for fold, turns in zip(folds, (first_training, second_training), strict=True)
    ]
    total = sum(fold.scores.summary()["turns"] for fold in folds)
    diagnosis = published.diagnose(trials, "held_out", total) if total else None
    Examination(diagnosis=diagnosis).save(to / _FILE)
    return {}
