"""What a tagger does, and what an engine does to train and load one."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, NamedTuple, Protocol

from sluport.schemas.settings.tagger import ENGINES, TaggerSettings
from sluport.schemas.turn import Concept, Turn

if TYPE_CHECKING:
    from sluport.engines.tagging.sampling import SourceSample
    from sluport.engines.tagging.word_vectors import WordVectors

Ranking = tuple[tuple[str, float], ...]


class Tagging(NamedTuple):
    """What a tagger found in one text; `concepts` stand in `outer_first` order."""

    intent: str | None = None
    intent_confidence: float | None = None
    concepts: tuple[Concept, ...] = ()
    # With `confidence`, the likeliest intents and their probabilities.
    ranking: Ranking = ()
    # From 0 to 1, how like the training turns the text is, and whether that is too little.
    scope_score: float | None = None
    out_of_scope: bool = False
    # The share of its words that the tagger knows well. Only a low one can be another language's.
    familiar: float = 1.0
    # The scope score under which a text is `out_of_scope`.
    scope_threshold: float = 0.0


class Tagger(Protocol):
    language: str

    def tag(self, texts: Sequence[str], confidence: bool = False) -> list[Tagging]:
        """One answer for each text. With `confidence`, each concept has its probability."""


class TrainingData(NamedTuple):
    """Distinct `turns`, and the phrases that the user `lists` for each concept."""

    turns: list[Turn]
    source: "SourceSample"
    lists: Mapping[str, Sequence[str]]
    # For each source word, how often people gave it each translation.
    dictionary: Mapping[str, Mapping[str, int]]
    # Other turns in other words, which teach concepts but not intents.
    variants: Sequence[Turn] = ()
    vectors: "WordVectors | None" = None
    # The text of the users' rule files for values.
    rules: Sequence[str] = ()


class Teaching(NamedTuple):
    """What a teacher hands its student: texts that it has labelled, and perhaps word vectors."""

    logs: Sequence[Turn] = ()
    variants: Sequence[Turn] = ()
    vectors: "WordVectors | None" = None


# Writes a model into a folder, and gives counts for the run's summary.
Trainer = Callable[[TrainingData, Path], Mapping[str, float]]


class Engine(ABC):
    """A kind of tagger. `schemas.settings.tagger.ENGINES` is the registry of them."""

    @abstractmethod
    def trainer(self, settings: TaggerSettings) -> Trainer:
        """Gets ready to train, and raises `UserError` now if it cannot."""

    @abstractmethod
    def load(self, folder: Path) -> Tagger:
        """The tagger that the trainer wrote, for use from several threads at once."""

    def locate(self, settings: TaggerSettings, base: str) -> TaggerSettings:
        """The settings after quick checks, with paths below the folder `base` made absolute."""
        return settings

    def input_files(self, located: TaggerSettings) -> list[str]:
        """The user's files that training will read."""
        return []

    def teacher(self, settings: TaggerSettings, has_logs: bool) -> TaggerSettings | None:
        """The settings of a tagger to train first, if there is text for it to label."""
        return None

    def teach(
        self,
        teacher: Path,
        turns: Sequence[Turn],
        source: Sequence[Turn],
        logs: Sequence[str],
        located: TaggerSettings,
    ) -> Teaching:
        """From the tagger in the folder `teacher`, which learnt `turns` and their `source`."""
        return Teaching()


def find_engine(name: str) -> Engine:
    engine: Engine = resolve_name(ENGINES[name])()
    return engine


def locate_settings(settings: TaggerSettings, base: str) -> TaggerSettings:
    """`Engine.locate`, by the engine that the settings name."""
    return find_engine(settings.engine).locate(settings, base)


def tagger_files(located: TaggerSettings) -> list[str]:
    """`Engine.input_files`, by the engine that the settings name."""
    return find_engine(located.engine).input_files(located)
