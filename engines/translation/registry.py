"""Training and loading a translator of any engine."""

from collections.abc import Sequence
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from sluport.engines.translation.protocol import Engine, Material, Translator, WordTable
from sluport.schemas.errors import UserError
from sluport.schemas.scores import Versioned
from sluport.schemas.settings.decoder import DecoderSettings
from sluport.schemas.settings.translation import ENGINES, TranslationSettings
from sluport.schemas.storage import files
from sluport.schemas.turn import Pair

_ENGINE_FILE = "engine.json"


class _Description(Versioned):
    version: int = 1
    engine: str


def train_translator(
    pairs: Sequence[Pair], folder: Path, settings: TranslationSettings, more: Material | None = None
) -> dict[str, Any]:
    """Trains the engine that `settings` names into `folder`, and gives its summary."""
    engine: Engine = resolve_name(ENGINES[settings.engine])()
    folder.mkdir(parents=True, exist_ok=True)
    summary = engine.train(pairs, folder, settings, more or Material())
    _Description(engine=settings.engine).save(folder / _ENGINE_FILE)
    return summary


def load_translator(folder: Path, decoder: DecoderSettings) -> Translator:
    """The translator that `train_translator` wrote. The caller closes it."""
    return _engine_of(str(folder)).load(folder, decoder)


def load_word_table(folder: str) -> WordTable:
    """The word translations of the translator in a local or remote folder, for the tagger."""
    return _engine_of(folder).word_table(folder)


def _engine_of(folder: str) -> Engine:
    path = files.join(folder, _ENGINE_FILE)
    # Folders of 0.1.0 and 0.2.0 name no engine.
    name = _Description.load(path).engine if files.exists(path) else "phrase_based"
    if name not in ENGINES:
        raise UserError(f"this sluport has no translator {name[:80]!r}", "upgrade sluport", path)
    engine: Engine = resolve_name(ENGINES[name])()
    return engine
