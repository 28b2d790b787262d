"""Recognising recordings, and scoring or tuning on what was heard."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import apache_beam as beam
from apache_beam.pvalue import PCollection

from sluport.engines.speech import tuning
from sluport.engines.speech.evaluation import SpeechStatistics, speech_statistics
from sluport.engines.speech.recordings import Recording, TrialCache
from sluport.engines.speech.rescoring import Rescorer
from sluport.schemas.speech import Weights
from sluport.transforms.combining import Merge
from sluport.transforms.flow import shared
from sluport.transforms.tag import Address, load_interpreter


class Setup(NamedTuple):
    """What a worker needs to listen. `lists` is the folder that keeps the n-best lists."""

    models: tuple[Address, ...]
    acoustic_model: str
    weights: Weights
    lists: str


@dataclass(frozen=True)
class Findings:
    statistics: SpeechStatistics = field(default_factory=SpeechStatistics)
    examples: tuple[tuning.Example, ...] = ()
    rejects: tuple[str, ...] = ()

    def merge(self, other: "Findings") -> "Findings":
        statistics = self.statistics.merge(other.statistics)
        return Findings(statistics, self.examples + other.examples, self.rejects + other.rejects)


def load_trials(setup: Setup) -> TrialCache:
    rescorer = Rescorer(load_interpreter(setup.models), setup.weights)
    return TrialCache(rescorer, setup.acoustic_model, setup.lists)


def judge_recordings(recordings: Sequence[Recording], setup: Setup, to_tune: bool) -> Findings:
    with shared(load_trials, setup) as cache:
        results = list(map(cache.trial, recordings))
        trials = [result for result in results if not isinstance(result, str)]
        rejects = tuple(result for result in results if isinstance(result, str))
        if to_tune:
            examples = tuning.examples(cache.rescorer, trials)
            return Findings(examples=tuple(examples), rejects=rejects)
        return Findings(speech_statistics(cache.rescorer, trials), rejects=rejects)


class JudgeRecordings(beam.PTransform[PCollection[Sequence[Recording]], PCollection[Findings]]):
    """Lists of recordings in; one `Findings` out, with statistics or with examples to tune on."""

    def __init__(self, setup: Setup, to_tune: bool = False) -> None:
        super().__init__()
        self.setup = setup
        self.to_tune = to_tune

    def expand(self, batches: PCollection[Any]) -> Any:
        return (
            batches
            | "Listen" >> beam.Map(judge_recordings, self.setup, self.to_tune)
            | "Merge" >> beam.CombineGlobally(Merge(Findings))
        )
