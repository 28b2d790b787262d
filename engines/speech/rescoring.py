"""Choosing among a recogniser's hypotheses, in all the loaded languages at once."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from sluport.engines.ngrams.counting import Floats
from sluport.engines.speech.language_model import LanguageModel, joint_scores, surprise
from sluport.engines.speech.sounds import disagreements
from sluport.engines.speech.spelling import Speller
from sluport.engines.speech.words import spoken_words
from sluport.engines.text.tokens import is_unspaced
from sluport.engines.understanding.interpreter import Answer, Interpreter
from sluport.engines.understanding.model import Model
from sluport.engines.understanding.utterance import Utterance
from sluport.schemas.errors import UserError
from sluport.schemas.speech import LEXICON, Heard, Hypothesis, Weights, parse_nbest

# The weights of a candidate's features, after that of the recogniser's score.
FEATURES = ("language", "language_model", "letter", "unknown_word", "disagreement", "surprise")
# How many of the recogniser's best hypotheses stand for what it heard.
_WITNESSES = 15
# A turn that leaves the corpus's patterns pays for it once, however long it goes on. A short one
# gives little sign of having followed them, so it pays at most 1 for each word after the first.
_MOST_SURPRISE = 8.0


class Candidate(NamedTuple):
    """A hypothesis as a turn in one of the loaded languages, which are known by their number."""

    hypothesis: Hypothesis
    language: int
    text: str
    letters: int
    unknown_words: int
    # By language: the score of each word, and of the end.
    word_scores: list[list[float]]
    disagreement: float
    surprise: float

    def features(self, switch_penalty: float) -> tuple[float, ...]:
        # Where changing language is free, only this tells the languages of one text apart.
        tie_break = 1e-3 * sum(self.word_scores[self.language])
        return (
            self.hypothesis.score,
            self.hypothesis.language_score,
            joint_scores(self.word_scores, switch_penalty)[self.language] + tie_break,
            self.letters,
            self.unknown_words,
            self.disagreement,
            self.surprise,
        )


def weight_vector(weights: Weights) -> Floats:
    return np.array([1.0, *(getattr(weights, name) for name in FEATURES)])


def choose(candidates: Sequence[Candidate], weights: Weights) -> Candidate:
    features = np.array([candidate.features(weights.switch_penalty) for candidate in candidates])
    return candidates[int((features @ weight_vector(weights)).argmax())]


class Rescorer:
    def __init__(self, interpreter: Interpreter, weights: Weights | None = None) -> None:
        self.interpreter = interpreter
        self.weights = weights or Weights()
        self.languages = interpreter.languages
        self.language_models = list(map(_language_model, interpreter.models.values()))
        self.spellers = list(map(Speller, self.language_models, self.languages))
        self._judged = lru_cache(maxsize=2**8)(self._judge)

    def readers(self, language: str | None) -> list[int]:
        """The loaded languages that a text in this one may be in: all, if it is not known."""
        found = self.interpreter.find_language(language) if language else None
        return [n for n, loaded in enumerate(self.languages) if not language or loaded == found]

    def _judge(
        self, heard: str, language: int, possible: tuple[int, ...]
    ) -> tuple[str, int, int, list[list[float]]]:
        text = self.spellers[language].spell(heard)
        words = spoken_words(text)
        unknown = sum(not any(self.language_models[n].knows(w) for n in possible) for w in words)
        scores = [model.word_scores(words) for model in self.language_models]
        return text, sum(map(len, words)), unknown, scores

    def candidates(
        self, hypotheses: Sequence[Hypothesis], language: str | None = None
    ) -> list[Candidate]:
        """Each hypothesis in each loaded language that it may be in, or in `language` alone."""
        possible = tuple(self.readers(language))
        read = [
            (hypothesis, number, *self._judged(hypothesis.text, number, possible))
            for hypothesis in hypotheses
            for number in self.readers(hypothesis.language)
            if number in possible
        ]
        if not read:
            return []
        ranked = sorted(read, key=lambda each: (each[0].repaired, -each[0].score))
        heard = [each[2] for each in ranked[:_WITNESSES] if not each[0].repaired]
        apart = disagreements([each[2] for each in read], heard)
        most = min(max(len(spoken_words(ranked[0][2])) - 1, 0), _MOST_SURPRISE)
        return [
            Candidate(*each, distance, self._surprise(each[1], each[-1], most))
            for each, distance in zip(read, apart, strict=True)
        ]

    def _surprise(self, language: int, scores: list[list[float]], most: float) -> float:
        total = sum(map(surprise, scores[language]))
        return self.language_models[language].predictability * min(total, most)

    def best(
        self, heard: Heard, language: str | None = None, weights: Weights | None = None
    ) -> Utterance:
        """The best transcript, ready to be tagged; in `language`, if that is given."""
        self.interpreter.check(Utterance("", language))
        pieces = [found for piece in heard if (found := self.candidates(piece, language))]
        if not pieces and (other := next((piece[0].language for piece in heard if piece), None)):
            cure = f"give hypotheses in {language or ' or '.join(self.languages)}"
            raise UserError(f"the list is in {other}", cure)
        return self.join([choose(piece, weights or self.weights) for piece in pieces], language)

    def tag(self, nbest: Any, language: str | None = None, **options: Any) -> Answer:
        """What `sluport tag --nbest` prints for one list. `options` are `Interpreter.tag`'s."""
        best = self.best([parse_nbest(nbest)], language)
        return self.interpreter.tag(best.text, language=best.language, **options)

    def join(self, chosen: Sequence[Candidate], language: str | None = None) -> Utterance:
        """The pieces of a recording as one turn, in the language that most of it is in."""
        if not chosen:
            return Utterance("", language)
        text = ""
        for part in filter(None, (candidate.text for candidate in chosen)):
            text += part if not text or is_unspaced(text[-1]) else f" {part}"
        shares = np.bincount([c.language for c in chosen], [c.letters + 1 for c in chosen])
        return Utterance(text, self.languages[shares.argmax()])


def _language_model(model: Model) -> LanguageModel:
    folder = model.files.local("ngrams") if "ngrams" in model.files.parts else None
    if not folder or not (folder / LEXICON).exists():
        cause = f"the {model.language} model has no language model for speech"
        raise UserError(cause, "run or train it again", model.files.root)
    return LanguageModel(folder)
