"""The record of a trained ensemble: everything that its answers depend on."""

from dataclasses import dataclass
from typing import Any

from sluport.engines.tagging.reading import Reader
from sluport.engines.tagging.weights import Arrays, Floats, Ints, SparseWeights


@dataclass(frozen=True)
class Constants:
    """What steers a tagger's answers. A new model starts from these defaults, and keeps its own."""

    # The weight of the CRF's scores on their own, and of theirs and the network's together.
    crf_alone_weight: float = 8.0
    crf_weight: float = 1.5
    cnn_weight: float = 0.7
    # The weights of that sum and of an encoder's scores, for labels and then for intents.
    own_weight: float = 0.45
    encoder_weight: float = 0.7
    own_intent_weight: float = 0.5
    encoder_intent_weight: float = 0.5
    # Models are too sure that a word that they do not know is outside every concept.
    outside_penalty: float = 0.3
    # How much they overrate concepts after manual turns that are richer in them than the corpus.
    outside_bias_per_excess: float = 2.0
    # Added to both counts of concepts: a few hundred turns sway the tagger little, however rich.
    excess_smoothing: float = 600
    max_excess: float = 0.6
    # A span's merit is the probability of exactly that span, moved by this share towards that of
    # its name, so that a concept whose edges are in doubt is still found.
    name_share: float = 0.25
    # Below these, a span adds more errors than it saves.
    min_merit: float = 0.34
    min_exact: float = 0.12
    # Turns a support vector machine's margins into probabilities. Training fits it.
    intent_sharpness: float = 6.5
    # A turn whose scope score is under this is out of scope. Training fits it too.
    scope_threshold: float | None = None
    # How fast that score falls as more of a turn is new, and an encoder's share in it.
    coverage_power: float = 1.5
    encoder_scope_share: float = 0.5
    # How much of their newness is forgiven the words of a concept: any name may be new.
    new_in_concept: float = 0.6
    # The log odds that a span is right: weights for those of exactly that span and of its name,
    # and a bias.
    concept_calibration: tuple[float, float, float] = (0.6, -0.06, -0.39)
    # The weight of each surface feature in the network's vector of a token.
    surface_weight: float = 0.5


@dataclass(frozen=True)
class Unseen:
    """The square of the value of each kind of feature, where training did not see it."""

    word: float = 0.0
    run: float = 0.0
    pair: float = 0.0


@dataclass(frozen=True)
class IntentModel:
    """`weights` has one label more than `names` and `bias`: the square of each feature's value."""

    names: list[str]
    weights: SparseWeights
    bias: Floats
    unseen: Unseen = Unseen()


@dataclass(frozen=True)
class CrfModel:
    """`labels` has the CRF's own label for each of the ensemble's, which are more."""

    labels: Ints
    states: SparseWeights
    transitions: Floats


@dataclass(frozen=True)
class CnnModel:
    """The network's parameters by name, and the piece of each row of `layers["pieces"]`."""

    layers: Arrays
    pieces: list[str]


@dataclass(frozen=True)
class LayerModel:
    """Finds the concepts called `names` directly within `contexts`: intents, or other concepts."""

    names: list[str]
    contexts: list[str]
    crfs: list[CrfModel]
    cnn: CnnModel | None


@dataclass(frozen=True)
class EncoderModel:
    """`config` is that of transformers; `surface` has the capitals and marks that training saw."""

    config: dict[str, Any]
    window: int
    surface: list[str]
    checksums: dict[str, int]


@dataclass(frozen=True)
class EnsembleModel:
    constants: Constants
    reader: Reader
    feature_sets: list[str]
    # Of the words that people wrote twice or more.
    word_counts: dict[str, int]
    # The logarithm of how much richer in concepts the manual turns are than the whole corpus.
    excess: float
    # How deep concepts nest.
    depth: int
    intents: IntentModel | None
    outer: LayerModel
    inner: LayerModel | None
    encoder: EncoderModel | None = None
