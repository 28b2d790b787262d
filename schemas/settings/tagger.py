"""The `[tagger]` table of project.toml."""

from typing import Literal, get_args

from pydantic import Field, field_validator

from sluport.schemas.settings.distillation import DistillationSettings
from sluport.schemas.settings.neural import NeuralSettings
from sluport.schemas.settings.table import Table

# The registry of taggers: for each value of `engine`, its subclass of `tagging.protocol.Engine`.
# It stands here so that a wrong name is told with its line in the project file.
ENGINES = {
    "crf": "sluport.engines.tagging.builtin:CrfEngine",
    "neural": "sluport.engines.tagging.builtin:NeuralEngine",
    "distilled": "sluport.engines.tagging.builtin:DistilledEngine",
}

# In the order in which an ablation adds them.
FeatureSet = Literal[
    "words",
    "ngrams",
    "prefixes",
    "suffixes",
    "capitalisation",
    "punctuation",
    "shapes",
    "letters",
    "surroundings",
    "intent",
    "lists",
    "values",
]


class TaggerSettings(Table):
    engine: str = Field(
        default="crf",
        description="`neural` adds a pretrained encoder; in `distilled` it only teaches.",
    )
    neural: NeuralSettings = Field(default_factory=NeuralSettings)
    distillation: DistillationSettings = Field(default_factory=DistillationSettings)
    features: tuple[FeatureSet, ...] = Field(
        default=get_args(FeatureSet), min_length=1, description="The feature sets to use."
    )
    algorithm: Literal["pa", "ap", "l2sgd", "lbfgs"] = Field(
        default="pa", description="CRFsuite's training algorithm."
    )
    regularisation: float = Field(
        default=1.0, ge=1e-4, le=1e4, description="Larger values keep the CRF's weights smaller."
    )
    epochs: int | None = Field(
        default=None, ge=1, description="CRFsuite's passes; by default, what suits the algorithm."
    )
    network_epochs: int = Field(
        default=10, ge=0, description="Passes of the network beside the CRF; 0 leaves it out."
    )
    memory_mb: int = Field(
        default=1500, ge=1, description="Past this, train on a sample of the turns."
    )
    seed: int = Field(
        default=0, ge=0, lt=2**31 - 1, description="Seeds the sample and all shuffling."
    )

    @field_validator("engine")
    @classmethod
    def _is_registered(cls, engine: str) -> str:
        if engine not in ENGINES:
            raise ValueError(f"there is no tagger {engine!r}; use one of {', '.join(ENGINES)}")
        return engine
