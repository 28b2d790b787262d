"""A model's statistics on a batch of test turns, in each of the ways that values are scored."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from sluport.engines.metrics.concepts import ConceptStatistics, concept_statistics
from sluport.engines.understanding.model import Model
from sluport.schemas.results import Condition
from sluport.schemas.turn import Turn


@dataclass(frozen=True)
class ModelStatistics:
    # By the field of `Condition` that each one fills.
    variants: dict[str, ConceptStatistics] = field(default_factory=dict)

    @property
    def published(self) -> ConceptStatistics:
        return self.variants.get("scores", ConceptStatistics())

    def merge(self, other: "ModelStatistics") -> "ModelStatistics":
        both = self.variants.keys() & other.variants.keys()
        merged = {name: self.variants[name].merge(other.variants[name]) for name in both}
        return ModelStatistics(self.variants | other.variants | merged)

    def scores(self) -> Condition:
        variants = self.variants | {"scores": self.published}
        return Condition(**{name: statistics.scores() for name, statistics in variants.items()})


def model_statistics(model: Model, references: Sequence[Turn], valued: bool) -> ModelStatistics:
    """Tags the references and scores the result; values too, if the test set is `valued`."""

    def revalued(turns: Sequence[Turn], rules: bool) -> list[Turn]:
        return [
            replace(turn, concepts=model.values.fill(turn.text, turn.concepts, turn.time, rules))
            for turn in turns
        ]

    hypotheses = {"scores": model.tag_turns(references)}
    if valued:
        hypotheses |= {
            "statistical": revalued(hypotheses["scores"], rules=False),
            "reference_statistical": revalued(references, rules=False),
            "reference_with_rules": revalued(references, rules=True),
        }
    variants = {name: concept_statistics(references, turns) for name, turns in hypotheses.items()}
    pairs = zip(references, hypotheses["scores"], strict=True)
    refused = sum(bool(reference.intent and not tagged.intent) for reference, tagged in pairs)
    return ModelStatistics(variants | {"scores": replace(variants["scores"], refused=refused)})
