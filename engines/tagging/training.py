"""Training a tagger from a stream of turns."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

from sluport.engines.aside import aside
from sluport.engines.neural.finding import locate_encoder
from sluport.engines.tagging import storage
from sluport.engines.tagging.batches import Translations
from sluport.engines.tagging.crf_training import train_crf
from sluport.engines.tagging.examples import Examples, Frame, Kind, frames_of, number
from sluport.engines.tagging.network import Pieces
from sluport.engines.tagging.network_training import training_network
from sluport.engines.tagging.reading import learn_reader
from sluport.engines.tagging.sampling import is_manual, sample_turns
from sluport.engines.tagging.source import read_source, read_translations
from sluport.schemas.errors import UserError
from sluport.schemas.settings.tagger import TaggerSettings
from sluport.schemas.turn import Turn

# Measured at the peak of training, on a corpus of 55 concepts and 60 intents.
_TOKENS_PER_MB = 500


def train_tagger(
    turns: Iterable[Turn],
    folder: Path,
    settings: TaggerSettings,
    source: Iterable[Turn] | None = None,
    lists: Mapping[str, Sequence[str]] = {},
    dictionary: Mapping[str, Mapping[str, int]] = {},
) -> dict[str, Any]:
    """Writes a model for `load_tagger` into `folder`, and gives a summary of what it learnt from.

    `turns` is read once, and its order does not matter. `lists` holds the phrases that the user
    knows for each concept. A turn that is not `tagged` teaches only its intent. `source` is the
    corpus that `turns` were ported from, which teaches names, loans and cognates. `dictionary`
    says how often people gave each translation of each of its words.
    """
    pretrained = None
    if settings.engine == "neural":
        settings = locate_encoder(settings, ".")
        from sluport.engines.neural.pretrained import fetch

        pretrained = fetch(settings)
    manual_ids: set[str] = set()
    if source is not None:
        turns = _noting_manual(turns, manual_ids)
    sample = sample_turns(turns, settings.memory_mb * _TOKENS_PER_MB, settings.seed)
    no_concepts = UserError("no training turn has a concept", "tag the concepts in the corpus")
    tagged = [turn for turn in sample.turns if turn.tagged]
    if not tagged:
        raise no_concepts
    reader = learn_reader(tagged, lists if "lists" in settings.features else {})
    frames = list(frames_of(tagged, reader, settings.seed))
    outer = [frame for frame in frames if frame.depth == 0]
    if not any(frame.spans for frame in outer):
        raise no_concepts
    untagged = [replace(turn, concepts=()) for turn in sample.turns if not turn.tagged]
    intent_only = list(frames_of(untagged, reader, settings.seed))
    with_intent = [frame for frame in outer + intent_only if frame.context]
    intents = _contexts(with_intent)
    depth = max(frame.depth for frame in frames)
    parents = _contexts(frame for frame in frames if frame.depth and frame.spans)

    # Only networks learn from the source corpus, and from no more of it than of the target's.
    tokens = sum(len(f.cells) for f in outer) if settings.network_epochs or pretrained else 0
    source_frames, excess = read_source(source or (), manual_ids, tokens, settings.seed)
    translations = read_translations(dictionary, reader)
    pieces = Pieces(settings.features, _word_counts(outer))

    stored: dict[str, Any] = {
        "reader": asdict(reader),
        "features": settings.features,
        "intents": intents,
        "depth": depth,
        "counts": pieces.counts,
        "excess": excess,
    }
    contexts = intents if "intent" in settings.features else []
    outer += [frame for frame in source_frames if frame.depth == 0]
    with _training_layer(number(outer, contexts), pieces, translations, settings) as layer:
        stored["outer"] = layer
        if intents:
            # Here, so that scikit-learn is loaded while the others train.
            from sluport.engines.tagging.intent_training import train_intents

            stored["intent_weights"], stored["intent_bias"] = train_intents(
                with_intent, intents, settings.seed
            )
    if parents:
        inner = [f for f in frames + source_frames if 0 < f.depth < depth and f.context in parents]
        # Without the name of the concept around them, equal spans could not be told apart.
        with_context = settings.model_copy(update={"features": (*settings.features, "intent")})
        with _training_layer(number(inner, parents), pieces, translations, with_context) as layer:
            stored["inner"] = layer
    if pretrained:
        from sluport.engines.neural.training import train_encoder

        stored["neural"] = train_encoder(
            pretrained,
            frames + source_frames,
            intent_only,
            stored,
            folder,
            settings.neural,
            settings.seed,
        )
    storage.save(folder, stored)
    return {
        "turns": sample.seen,
        "trained_on": len(sample.turns),
        "folded": sample.folded,
        "sampled": sample.left_out > 0,
        "left_out": sample.left_out,
        "manual_left_out": sample.manual_left_out,
        "concepts": len({frame.context for frame in frames if frame.depth}),
        "intents": len(intents),
        "depth": depth,
    }


def _contexts(frames: Iterable[Frame]) -> list[str]:
    return sorted({frame.context for frame in frames if frame.context})


def _noting_manual(turns: Iterable[Turn], ids: set[str]) -> Iterator[Turn]:
    for turn in turns:
        if turn.tagged and is_manual(turn):
            ids.add(turn.id)
        yield turn


def _word_counts(frames: Iterable[Frame]) -> dict[str, int]:
    counts = Counter(cell[0] for f in frames if f.kind == Kind.MANUAL for cell in f.cells)
    return {word: count for word, count in counts.items() if count > 1}


@contextmanager
def _training_layer(
    examples: Examples, pieces: Pieces, translations: Translations, settings: TaggerSettings
) -> Iterator[dict[str, Any]]:
    """Gives the layer, which is trained meanwhile and is complete once the block has ended."""
    layer: dict[str, Any] = {"names": examples.names, "contexts": examples.contexts}
    own = replace(examples, rows=[row for row in examples.rows if row.kind != Kind.SOURCE])
    with ExitStack() as running:
        crf, network = running.enter_context(aside(partial(train_crf, own, settings))), None
        if epochs := settings.network_epochs:
            network = running.enter_context(
                training_network(examples, pieces, translations, epochs, settings.seed)
            )
        yield layer
        layer["states"], layer["transitions"] = crf()
        if network:
            layer["network"], layer["pieces"] = network()
