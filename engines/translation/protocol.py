"""What a translator does, and what an engine does to train and load one."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from sluport.schemas.settings.decoder import DecoderSettings
from sluport.schemas.settings.translation import TranslationSettings
from sluport.schemas.turn import Pair, Turn

if TYPE_CHECKING:
    from sluport.engines.translation.glossary import Glossary

# For each source word, how often people gave it each translation.
WordTable = Mapping[str, Mapping[str, int]]


class Material(NamedTuple):
    """What a translator may learn from, beside people's translations of the corpus."""

    # Outside translations that passed their checks, with their tags.
    outside: Sequence[Pair] = ()
    # Those of a translator that is worse than ours, which only tell of words that ours lacks.
    weak: Sequence[Pair] = ()
    glossary: "Glossary | None" = None
    # Turns in the target language that translate nothing.
    text: Sequence[Turn] = ()
    # The source's and the target's, where there is no pair to tell them.
    languages: tuple[str, str] = ("", "")
    # Runs of tokens from the logs, for the language model.
    passages: Sequence[Sequence[str]] = ()


class Translator(Protocol):
    source_language: str

    def translate(self, turns: Sequence[Turn]) -> list[Turn]:
        """A translation of each turn, in order, with its id, intent and concepts."""

    def close(self) -> None:
        """Ends any process or connection that the translator holds."""


class Engine(Protocol):
    """A kind of translator. `schemas.settings.translation.ENGINES` is the registry of them."""

    def train(
        self, pairs: Sequence[Pair], folder: Path, settings: TranslationSettings, more: Material
    ) -> dict[str, Any]:
        """Learns from human translations, writes a model into `folder`, and gives a summary."""

    def load(self, folder: Path, decoder: DecoderSettings) -> Translator:
        """The translator that `train` wrote."""

    def word_table(self, folder: str) -> WordTable:
        """The word translations that `train` found, if any. The folder may be in a store."""
