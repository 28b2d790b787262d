"""A model's statistics on a batch of test turns, in each of the ways that values are scored."""

import heapq
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from sluport.engines.corpus.sampling import draw
from sluport.engines.metrics.concepts import ConceptStatistics, concept_statistics
from sluport.engines.understanding.interpreter import Interpreter
from sluport.schemas.results import Condition
from sluport.schemas.turn import Turn

# So many turns keep their tagging, for the diagnosis.
MAX_TAGGED = 5_000

# A reference, and a model's tagging of it.
Tagged = tuple[Turn, Turn]


def sample_tagged(turns: Iterable[Tagged]) -> tuple[Tagged, ...]:
    """All of them or, of too many, a random sample that does not depend on their order."""
    if len(turns := tuple(turns)) <= MAX_TAGGED:
        return turns
    return tuple(heapq.nsmallest(MAX_TAGGED, turns, key=lambda both: draw(both[0].id)))


@dataclass(frozen=True)
class ModelStatistics:
    # By the field of `Condition` that each one fills.
    variants: dict[str, ConceptStatistics] = field(default_factory=dict)
    tagged: tuple[Tagged, ...] = ()

    @property
    def published(self) -> ConceptStatistics:
        return self.variants.get("scores", ConceptStatistics())

    def merge(self, other: "ModelStatistics") -> "ModelStatistics":
        both = self.variants.keys() & other.variants.keys()
        merged = {name: self.variants[name].merge(other.variants[name]) for name in both}
        tagged = sample_tagged(self.tagged + other.tagged)
        return ModelStatistics(self.variants | other.variants | merged, tagged)

    def scores(self) -> Condition:
        variants = self.variants | {"scores": self.published}
        return Condition(**{name: statistics.scores() for name, statistics in variants.items()})


def answers(interpreter: Interpreter, turns: Sequence[Turn]) -> list[Turn]:
    """What the callers of an interpreter with one model get for these turns.

    Concepts that the project only asks for are left out: a test set would count them wrong.
    A turn keeps an intent that stands for refusal if it was indeed refused.
    """
    [model], refusals = interpreter.models.values(), interpreter.context.rules.scope.intents
    return [
        replace(
            turn,
            language=model.language,
            intent=turn.intent or (given.intent if given.intent in refusals else None),
            concepts=tuple(c for c in turn.concepts if model.values.methods[c.name].tagged),
        )
        for given, turn in zip(turns, interpreter.tag_turns(turns), strict=True)
    ]


def model_statistics(
    interpreter: Interpreter, references: Sequence[Turn], valued: bool
) -> ModelStatistics:
    """Tags the references and scores the result; values too, if the test set is `valued`."""
    [model] = interpreter.models.values()

    def revalued(turns: Sequence[Turn], rules: bool) -> list[Turn]:
        return [
            replace(turn, concepts=model.values.fill(turn.text, turn.concepts, turn.time, rules))
            for turn in turns
        ]

    hypotheses = {"scores": answers(interpreter, references)}
    if valued:
        hypotheses |= {
            "statistical": revalued(hypotheses["scores"], rules=False),
            "reference_statistical": revalued(references, rules=False),
            "reference_with_rules": revalued(references, rules=True),
        }
    variants = {name: concept_statistics(references, turns) for name, turns in hypotheses.items()}
    pairs = list(zip(references, hypotheses["scores"], strict=True))
    refused = sum(bool(reference.intent and not tagged.intent) for reference, tagged in pairs)
    variants["scores"] = replace(variants["scores"], refused=refused)
    return ModelStatistics(variants, sample_tagged(pairs))
