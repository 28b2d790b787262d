"""What a source that is a bot adds to the job: its lists, its system types and its values."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

from sluport.engines.values.resources import Resources
from sluport.pipelines.project.bots import bots_among
from sluport.pipelines.project.inputs import Inputs
from sluport.pipelines.stages.model import ModelSettings
from sluport.schemas.project import Project

if TYPE_CHECKING:
    from sluport.engines.bots.vocabulary import Vocabulary


def vocabulary_of(project: Project, inputs: Inputs, resources: Resources) -> "Vocabulary | None":
    """Its lists have the glossary's translations too. None if the source is no bot."""
    source, languages = inputs.corpora["source.train"], project.settings.languages
    if not (bots := bots_among(source.names, source.language)):
        return None
    from sluport.engines.bots.entries import with_glossary
    from sluport.engines.bots.vocabulary import Vocabulary
    from sluport.pipelines.project.glossaries import glossaries

    vocabulary = Vocabulary.of(bots, resources)
    if not (inputs.glossary and vocabulary.resources.lists):
        return vocabulary
    glossary = (entry for _, own in glossaries(inputs.glossary, languages) for entry in own)
    closed = {n: one for n, one in vocabulary.resources.lists.items() if n not in vocabulary.free}
    lists = {**vocabulary.resources.lists, **with_glossary(closed, glossary)}
    return replace(vocabulary, resources=replace(vocabulary.resources, lists=lists))


def with_bots(
    models: ModelSettings, project: Project, inputs: Inputs
) -> tuple[ModelSettings, Mapping[str, Mapping[str, str]]]:
    """The settings, and the values that the platform takes from concepts' words."""
    if not (vocabulary := vocabulary_of(project, inputs, models.resources)):
        return models, {}
    return models._replace(resources=vocabulary.resources), vocabulary.values
