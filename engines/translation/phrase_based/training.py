"""Learns a translator from human translations."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from sluport.engines.translation.phrase_based.decoding.load import load_builtin
from sluport.engines.translation.phrase_based.examples import examples_of
from sluport.engines.translation.phrase_based.memory import (
    DICTIONARY_FILE,
    MEMORY_FILE,
    MOSES_INI,
    Dictionary,
    Memory,
)
from sluport.engines.translation.phrase_based.moses_model import write_model
from sluport.engines.translation.phrase_based.parallel_text import ParallelText
from sluport.engines.translation.phrase_based.tuning import Tuning, tune
from sluport.engines.translation.phrase_based.unknown import respelling_examples
from sluport.engines.translation.protocol import Material
from sluport.engines.translation.templates import is_number, name_of
from sluport.schemas.gc import gc_paused
from sluport.schemas.settings.decoder import DecoderSettings
from sluport.schemas.settings.translation import TranslationSettings
from sluport.schemas.turn import Pair

# Fewer held-out turns than this many pairs give could not tell better weights from luck.
MIN_PAIRS_TO_TUNE = 500
_MAX_HELD_OUT = 1_000
_MAX_PAIRS_IN_TRIAL = 20_000


@gc_paused()
def train_model(
    pairs: Sequence[Pair], folder: Path, settings: TranslationSettings, more: Material | None = None
) -> dict[str, Any]:
    """Writes a model for `PhraseBasedTranslator` into `folder`, and gives a summary of it."""
    text = ParallelText(pairs, more or Material(), settings)
    tuning = None
    if settings.tune and len(pairs) >= MIN_PAIRS_TO_TUNE:
        tuning = _tune(text, settings)
    weights = tuning.weights if tuning and tuning.kept else None
    config, tables = write_model(text.examples(text.people), folder, settings.lm_order, weights)

    conventions, models = text.conventions, text.people or text.outside
    numbers = [w in pair.words.target for pair in models for w in pair.words.source if is_number(w)]
    memory = Memory(
        source_language=text.languages[0],
        target_language=text.languages[1],
        phrases=_concept_phrases(text, settings.copy_concepts),
        name_concepts=sorted(conventions.names),
        copied_concepts=sorted(conventions.copied),
        keeps_digits=2 * sum(numbers) >= len(numbers),
        known_words=tables.known_words,
        cognates=respelling_examples(conventions.lexicon.translation),
        spelling=text.spelling(),
        terms=tuple(text.terms.entries),
    )
    memory.save(folder / MEMORY_FILE)
    Dictionary(words=text.word_table()).save(folder / DICTIONARY_FILE)
    load_builtin(folder / MOSES_INI, DecoderSettings()).save_arrays(folder)
    return {
        "pairs": len(pairs),
        "phrase_pairs": tables.phrase_pairs,
        "concept_phrases": sum(map(len, memory.phrases.values())),
        "copied_concepts": memory.copied_concepts,
        "terms": len({source for source, _ in memory.terms}),
        "tuned": bool(tuning and tuning.kept),
        "held_out_bleu": tuning and {"default": tuning.default_bleu, "tuned": tuning.tuned_bleu},
        "weights": {name: list(values) for name, values in config.weights.items()},
    }


def _tune(text: ParallelText, settings: TranslationSettings) -> Tuning:
    pairs, conventions = text.people, text.conventions
    stride = max(5, len(pairs) // _MAX_HELD_OUT)
    held_out = pairs[::stride]
    rest = [pair for index, pair in enumerate(pairs) if index % stride]
    fitting, checking = (examples_of(held_out[half::2], conventions).templates for half in (0, 1))
    with TemporaryDirectory() as trial:
        sample = rest[:: len(rest) // _MAX_PAIRS_IN_TRIAL + 1]
        write_model(text.examples(sample), Path(trial), settings.lm_order)
        decoder = load_builtin(Path(trial, MOSES_INI), DecoderSettings())
        return tune(decoder, fitting, checking)


def _concept_phrases(
    text: ParallelText, always_copied: Sequence[str]
) -> dict[str, dict[str, tuple[list[str], float]]]:
    """By concept name and source phrase, people's commonest translation and its confidence."""
    conventions = text.conventions
    pieces, others = (
        [p for pair in pairs for p in pair.pieces[1:] if not conventions.is_localised(p)]
        for pairs in (text.people, text.outside)
    )
    phrases: dict[str, dict[str, tuple[list[str], float]]] = {
        name_of(piece.source): {} for piece in pieces + others
    }
    votes = Counter(
        (name_of(piece.source), " ".join(piece.words.source), tuple(piece.words.target))
        for piece in pieces
        if not piece.source.children
        and name_of(piece.source) not in always_copied
        and not text.terms.missing(*piece.words[:2])
    )
    totals = Counter((name, source) for name, source, _ in votes.elements())
    for (name, source, target), count in votes.most_common():
        confidence = (count + 1.5) / (totals[name, source] + 2)
        phrases[name].setdefault(source, (list(target), round(confidence, 3)))
    return phrases
