"""The engines `crf`, `neural` and `distilled`. Each imports its libraries when it needs them."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from sluport.engines.tagging.protocol import Engine, Tagger, Teaching, Trainer
from sluport.engines.tagging.transformer.finding import (
    encoder_files,
    locate_encoder,
    locate_word_encoder,
    require_extra,
    with_word_encoder,
)
from sluport.schemas.settings.distillation import DistillationSettings
from sluport.schemas.settings.tagger import TaggerSettings
from sluport.schemas.turn import Turn


class CrfEngine(Engine):
    """The ensemble of an intent classifier, a CRF and a convolutional network."""

    def trainer(self, settings: TaggerSettings) -> Trainer:
        from sluport.engines.tagging.ensemble_training import train_ensemble

        return partial(train_ensemble, settings, None)

    def load(self, folder: Path) -> Tagger:
        from sluport.engines.tagging.ensemble import Ensemble
        from sluport.engines.tagging.storage import load_model

        model = load_model(folder)
        if model.encoder is None:
            return Ensemble(model)
        require_extra()
        from sluport.engines.tagging.transformer.scorer import TransformerScorer

        return Ensemble(model, TransformerScorer(folder, model, model.encoder))

    def teacher(self, settings: TaggerSettings, has_logs: bool) -> TaggerSettings | None:
        """Self-training: the teacher is the tagger as it would be without the logs."""
        return settings if has_logs else None

    def teach(
        self,
        teacher: Path,
        turns: Sequence[Turn],
        source: Sequence[Turn],
        logs: Sequence[str],
        located: TaggerSettings,
    ) -> Teaching:
        from sluport.engines.tagging.teaching.labelling import labelled

        return Teaching(labelled(self.load(teacher), logs, "labelling the logs"))


class NeuralEngine(CrfEngine):
    """The same ensemble, with a pretrained encoder in it."""

    def trainer(self, settings: TaggerSettings) -> Trainer:
        settings = self.locate(settings, ".")
        from sluport.engines.tagging.ensemble_training import train_ensemble
        from sluport.engines.tagging.transformer.pretrained import fetch
        from sluport.engines.tagging.transformer.training import train_encoder

        return partial(train_ensemble, settings, partial(train_encoder, fetch(settings), settings))

    def locate(self, settings: TaggerSettings, base: str) -> TaggerSettings:
        return locate_encoder(settings, base)

    def input_files(self, located: TaggerSettings) -> list[str]:
        return encoder_files(located)

    def teacher(self, settings: TaggerSettings, has_logs: bool) -> None:
        """Its own labels are not worth training the encoder twice."""


class DistilledEngine(CrfEngine):
    """The default ensemble, taught by a `neural` one."""

    def locate(self, settings: TaggerSettings, base: str) -> TaggerSettings:
        return locate_word_encoder(locate_encoder(settings, base), base)

    def input_files(self, located: TaggerSettings) -> list[str]:
        return sorted({*encoder_files(located), *encoder_files(with_word_encoder(located))})

    def teacher(self, settings: TaggerSettings, has_logs: bool) -> TaggerSettings:
        return settings.model_copy(
            update={"engine": "neural", "distillation": DistillationSettings()}
        )

    def teach(
        self,
        teacher: Path,
        turns: Sequence[Turn],
        source: Sequence[Turn],
        logs: Sequence[str],
        located: TaggerSettings,
    ) -> Teaching:
        from sluport.engines.tagging.transformer.distillation import teach

        return teach(teacher, turns, source, logs, located)
