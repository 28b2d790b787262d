"""What encoders give the default tagger to learn from: labelled texts, and vectors of words."""

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from sluport.engines.tagging.ensemble import Ensemble
from sluport.engines.tagging.protocol import Teaching
from sluport.engines.tagging.storage import load_model
from sluport.engines.tagging.teaching.labelling import labelled
from sluport.engines.tagging.teaching.variants import Wordings
from sluport.engines.tagging.transformer.embedding import embed
from sluport.engines.tagging.transformer.finding import with_word_encoder
from sluport.engines.tagging.transformer.hardware import choose_device, threads
from sluport.engines.tagging.transformer.pretrained import fetch
from sluport.engines.tagging.transformer.scorer import TransformerScorer
from sluport.engines.tagging.word_vectors import WordVectors
from sluport.engines.text.tokens import words
from sluport.schemas.settings.tagger import TaggerSettings
from sluport.schemas.turn import Turn

# Of each language's corpus.
_MAX_WORDS = 15_000
_WIDTH = 128


def teach(
    folder: Path,
    turns: Sequence[Turn],
    source: Sequence[Turn],
    logs: Sequence[str],
    settings: TaggerSettings,
) -> Teaching:
    """From the neural tagger in `folder`, which learnt `turns` and the `source` of them."""
    language, wordings = turns[0].language, Wordings(turns, logs)
    tokens = [
        *(token for word in wordings.common for token in words(word, language)),
        *_commonest(words(text, language) for text in wordings.texts),
        *_commonest(words(turn.text, turn.language) for turn in source),
    ]
    everything = list(dict.fromkeys([*tokens, *wordings.common, *wordings.own]))
    device = choose_device(settings.neural.device)
    with threads(settings.neural.threads):
        vectors = embed(fetch(with_word_encoder(settings)), device, everything)
        variants = wordings.variants(vectors, settings.distillation.variants, settings.seed)
        model = load_model(folder)
        assert model.encoder
        teacher = Ensemble(model, TransformerScorer(folder, model, model.encoder, device))
        return Teaching(
            labelled(teacher, logs, "labelling the logs"),
            labelled(teacher, variants, "labelling variants"),
            _narrowed(vectors, list(dict.fromkeys(tokens))),
        )


def _commonest(texts: Iterable[Sequence[str]]) -> list[str]:
    counts = Counter(word for text in texts for word in text)
    return [word for word, _ in counts.most_common(_MAX_WORDS)]


def _narrowed(wide: WordVectors, tokens: list[str]) -> WordVectors:
    """The tokens' vectors along their principal axes, with a mean length of 1."""
    vectors = wide.of(tokens)
    vectors = vectors @ np.linalg.eigh(vectors.T @ vectors).eigenvectors[:, -_WIDTH:]
    return WordVectors(tokens, vectors / (np.linalg.norm(vectors, axis=1).mean() or 1))
