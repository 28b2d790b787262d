"""Trains the parts of the ensemble on one sample of turns."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from math import log
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from sluport.engines.tagging.cnn.batches import Translations, read_translations
from sluport.engines.tagging.cnn.network import Pieces
from sluport.engines.tagging.cnn.training import train_cnn
from sluport.engines.tagging.crf.training import train_crfs
from sluport.engines.tagging.dataset import (
    Dataset,
    Kind,
    LabelledSequence,
    sequences_of,
    to_dataset,
)
from sluport.engines.tagging.model import (
    Constants,
    EncoderModel,
    EnsembleModel,
    IntentModel,
    LayerModel,
)
from sluport.engines.tagging.protocol import TrainingData
from sluport.engines.tagging.reading import Reader, learn_reader
from sluport.engines.tagging.respelling import with_values
from sluport.engines.tagging.sampling import ConceptCounts
from sluport.engines.tagging.storage import save_model
from sluport.engines.tagging.subprocess import in_subprocess
from sluport.engines.tagging.weights import Floats
from sluport.engines.tagging.word_vectors import WordVectors
from sluport.schemas.errors import UserError
from sluport.schemas.settings.tagger import TaggerSettings

if TYPE_CHECKING:
    from sluport.engines.tagging.intents.calibration import HeldOut

_UNSEEN_EXCESS = -0.2
Sequences = Sequence[LabelledSequence]
# From the tagged sequences and those with only an intent; it writes its own files.
EncoderTrainer = Callable[[Sequences, Sequences, EnsembleModel, Path], EncoderModel]


def train_ensemble(
    settings: TaggerSettings, train_encoder: EncoderTrainer | None, data: TrainingData, folder: Path
) -> dict[str, float]:
    """Writes the model into `folder`, and gives its counts of labels and levels, and threshold."""
    constants, seed = Constants(), settings.seed
    if not any(turn.intent or (turn.tagged and turn.concepts) for turn in data.turns):
        raise UserError("no training turn has an intent or a concept", "label the corpus")
    # In a corpus of intents alone, a turn that says nothing of concepts has none.
    has_concepts = any(turn.tagged and turn.concepts for turn in data.turns)
    turns = (
        data.turns if has_concepts else [replace(t, concepts=(), tagged=True) for t in data.turns]
    )
    tagged = [turn for turn in turns if turn.tagged]
    reader = learn_reader(tagged, data.lists if "lists" in settings.features else {})
    reader, copies = (
        with_values(reader, tagged, data.rules, seed)
        if "values" in settings.features
        else (reader, [])
    )
    sequences = list(sequences_of(tagged, reader, seed))
    outer = [each for each in sequences if each.depth == 0]
    untagged = [replace(turn, concepts=()) for turn in turns if not turn.tagged]
    intent_only = list(sequences_of(untagged, reader, seed))
    with_intent = [each for each in outer + intent_only if each.context]
    intents = _contexts(with_intent)
    word_counts = _word_counts(outer)
    sequences += (respelt := list(sequences_of(copies, reader, seed)))
    outer += (respelt := [each for each in respelt if each.depth == 0])
    # As people's turns, some copies would be held out to test what their originals taught.
    with_intent += [each._replace(kind=Kind.MACHINE) for each in respelt if each.context]
    sequences += (reworded := list(sequences_of(data.variants, reader, seed)))
    depth = max(each.depth for each in sequences)
    parents = _contexts(each for each in sequences if each.depth and each.spans)

    source: list[LabelledSequence] = []
    # Only networks learn from the source corpus, and from no more of it than of the target's.
    tokens = sum(len(each.features) for each in outer)
    has_network = has_concepts and settings.network_epochs
    if (has_network or train_encoder) and (turns := data.source.sample.turns(tokens)):
        theirs = Reader(turns[0].language, finds_values=reader.finds_values, rules=reader.rules)
        source += sequences_of(turns, theirs, seed, Kind.SOURCE)
    translations = read_translations(data.dictionary, reader) if has_network else {}
    pieces = Pieces(settings.features, word_counts, constants.surface_weight)

    outer += [each for each in reworded + source if each.depth == 0]
    dataset = to_dataset(outer, intents if "intent" in settings.features else [])
    # The layers' work is done in subprocesses, so this process has time for the intents.
    with ThreadPoolExecutor(1) as meanwhile:
        classified = meanwhile.submit(_train_intents, with_intent, intents, seed, data.vectors)
        outer_layer, inner_layer = (
            _train_layer(dataset, pieces, translations, settings, data.vectors),
            None,
        )
    if parents:
        inner = [s for s in sequences + source if 0 < s.depth < depth and s.context in parents]
        # Without the name of the concept around them, equal spans could not be told apart.
        with_context = settings.model_copy(update={"features": (*settings.features, "intent")})
        inner_layer = _train_layer(
            to_dataset(inner, parents), pieces, translations, with_context, data.vectors
        )
    classifier, held = classified.result()
    model = EnsembleModel(
        constants=held.calibrated(constants) if held else constants,
        reader=reader,
        feature_sets=list(settings.features),
        word_counts=word_counts,
        excess=concept_excess(data.source.counts, constants),
        depth=depth,
        intents=classifier,
        outer=outer_layer,
        inner=inner_layer,
    )
    if train_encoder:
        sizes = Counter(each.context for each in with_intent)
        kept = held.for_encoder([sizes[name] for name in intents]) if held else None
        unseen = [with_intent[at] for at in kept.places] if kept else []
        taught, untaught = (_without_intents(s, unseen) for s in (sequences + source, intent_only))
        model = replace(model, encoder=(encoder := train_encoder(taught, untaught, model, folder)))
        if kept:
            encoded = _encoded_intents(folder, model, encoder, unseen)
            model = replace(model, constants=kept.calibrated(constants, encoded))
    save_model(folder, model)
    concepts = _contexts(each for each in sequences if each.depth)
    summary: dict[str, float] = {"concepts": len(concepts), "intents": len(intents), "depth": depth}
    if (threshold := model.constants.scope_threshold) is not None:
        summary["scope_threshold"] = threshold
    return summary


def concept_excess(counts: ConceptCounts, constants: Constants) -> float:
    """The logarithm of how much richer in concepts the turns that people translated are than the
    whole corpus. Those that `select` asks for are half as rich again.

    People say things in more ways than machines do, so with no turn of theirs too few are found."""
    if counts.characters and not counts.characters[True]:
        return _UNSEEN_EXCESS
    expected = counts.concepts.total() * counts.characters[True] / (counts.characters.total() or 1)
    added, most = constants.excess_smoothing, constants.max_excess
    return min(max(log((counts.concepts[True] + added) / (expected + added)), -most), most)


def _contexts(sequences: Iterable[LabelledSequence]) -> list[str]:
    return sorted({each.context for each in sequences if each.context})


def _word_counts(sequences: Sequences) -> dict[str, int]:
    counts = Counter(token[0] for s in sequences if s.kind == Kind.MANUAL for token in s.features)
    return {word: count for word, count in counts.items() if count > 1}


def _train_intents(
    sequences: Sequences, intents: list[str], seed: int, vectors: WordVectors | None
) -> tuple[IntentModel, "HeldOut"] | tuple[None, None]:
    if not intents:
        return None, None
    # Here, so that scikit-learn is loaded while the others train.
    from sluport.engines.tagging.intents.calibration import hold_out
    from sluport.engines.tagging.intents.training import train_intents

    return train_intents(sequences, intents, seed, vectors), hold_out(
        sequences, intents, seed, vectors
    )


def _without_intents(sequences: Sequences, held_out: Sequences) -> Sequences:
    held = set(map(id, held_out))
    return [each._replace(context=None) if id(each) in held else each for each in sequences]


def _encoded_intents(
    folder: Path, model: EnsembleModel, encoder: EncoderModel, sequences: Sequences
) -> Floats:
    """The encoder's scores, by sequence and intent."""
    from sluport.engines.tagging.transformer.scorer import TransformerScorer

    read = TransformerScorer(folder, model, encoder).read([each.features for each in sequences])
    return np.array([encoding.intents for encoding in read])


def _train_layer(
    dataset: Dataset,
    pieces: Pieces,
    translations: Translations,
    settings: TaggerSettings,
    vectors: WordVectors | None,
) -> LayerModel:
    """Trains the CRF and the networks side by side, and waits for them."""
    if not dataset.names:
        return LayerModel([], dataset.contexts, [], None)
    own = replace(dataset, rows=[row for row in dataset.rows if row.kind != Kind.SOURCE])
    # As a plain table, the settings spare the subprocess the import of pydantic.
    with in_subprocess(partial(train_crfs, own, settings.model_dump())) as crfs:
        epochs = settings.network_epochs
        cnn = (
            train_cnn(dataset, pieces, translations, epochs, settings.seed, vectors)
            if epochs
            else None
        )
        return LayerModel(dataset.names, dataset.contexts, crfs(), cnn)
