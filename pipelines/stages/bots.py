"""What a source that is a bot adds to the job: its lists, its system types and its values."""

from collections.abc import Mapping

from sluport.pipelines.project.bots import bots_among
from sluport.pipelines.project.inputs import CorpusFiles
from sluport.pipelines.stages.model import ModelSettings


def with_bots(
    models: ModelSettings, source: CorpusFiles
) -> tuple[ModelSettings, Mapping[str, Mapping[str, str]]]:
    """The settings, and the values that the platform takes from concepts' words."""
    if not (bots := bots_among(source.names, source.language)):
        return models, {}
    from sluport.engines.bots.vocabulary import Vocabulary

    vocabulary = Vocabulary.of(bots, models.resources)
    return models._replace(resources=vocabulary.resources), vocabulary.values
