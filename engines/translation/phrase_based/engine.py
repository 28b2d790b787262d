"""The phrase-based `Engine`. Training and decoding each import only what they need."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from sluport.engines.translation.phrase_based.memory import DICTIONARY_FILE, Dictionary
from sluport.engines.translation.protocol import Engine, Material, Translator, WordTable
from sluport.schemas.settings.decoder import DecoderSettings
from sluport.schemas.settings.translation import TranslationSettings
from sluport.schemas.storage import files
from sluport.schemas.turn import Pair


class PhraseBased(Engine):
    def train(
        self, pairs: Sequence[Pair], folder: Path, settings: TranslationSettings, more: Material
    ) -> dict[str, Any]:
        from sluport.engines.translation.phrase_based.training import train_model

        return train_model(pairs, folder, settings, more)

    def load(self, folder: Path, decoder: DecoderSettings) -> Translator:
        from sluport.engines.translation.phrase_based.translator import PhraseBasedTranslator

        return PhraseBasedTranslator(folder, decoder)

    def word_table(self, folder: str) -> WordTable:
        path = files.join(folder, DICTIONARY_FILE)
        # 0.1.0 stored none.
        return Dictionary.load(path).words if files.exists(path) else {}
