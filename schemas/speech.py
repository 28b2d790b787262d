"""N-best lists, the weights that rescore them, and what a model knows of its corpus's words."""

import math
from typing import Annotated, Any, NamedTuple

from pydantic import AliasChoices, BaseModel, Field, FiniteFloat, ValidationError

from sluport.schemas.errors import UserError
from sluport.schemas.limits import MAX_HYPOTHESES, MAX_NBEST_CHARACTERS
from sluport.schemas.scores import Interval, PairedTest, Record, Versioned
from sluport.schemas.storage.files import StrPath
from sluport.schemas.turn import check_text, language_code

# In a model's part `ngrams`.
LEXICON = "lexicon.json"
WORDS_ARPA, CLASSES_ARPA, LETTERS_ARPA = "spoken.arpa", "classes.arpa", "letters.arpa"


class Hypothesis(NamedTuple):
    """Scores are natural logarithms: of the text given the language, and of the language."""

    text: str
    language: str | None = None
    score: float = 0.0
    language_score: float = 0.0
    # Whether it took the corpus to find it: by guiding the search, or by repairing another.
    repaired: bool = False


# An n-best list for each piece of a recording that holds speech.
Heard = list[list[Hypothesis]]


class Weights(Versioned):
    """What counts beside the recogniser's score of the text, whose weight is 1."""

    version: int = 1
    language_model: FiniteFloat = 0.3
    # For each letter: without it, the language model would favour leaving words out.
    letter: FiniteFloat = 0.33
    # For each word that the corpus lacks, which the language model judges too harshly.
    unknown_word: FiniteFloat = 1.6
    # For each edit between its sound and that of the recogniser's hypotheses, on average.
    disagreement: FiniteFloat = -0.55
    # For how unexpected its words are, as far as the corpus is predictable.
    surprise: FiniteFloat = -0.75
    # The recogniser's own opinion of the language.
    language: FiniteFloat = 6.5
    # Taken off the language model's score for each change of language between two words.
    switch_penalty: Annotated[FiniteFloat, Field(ge=0)] = 14.0


def load_weights(path: StrPath | None) -> Weights:
    try:
        return Weights.load(path) if path else Weights()
    except UserError as error:
        cure = error.cure if "upgrade" in error.cure else "give what `sluport tune-speech` wrote"
        raise UserError(error.cause, cure, error.path) from None


class Habits(Record):
    """How a corpus is written."""

    # The usual form of each word that is not written in lower case, or with a straight apostrophe.
    forms: dict[str, str]
    has_capitals: bool
    starts_with_capital: bool
    has_digits: bool
    # The punctuation that is in common use inside a turn, and at its end.
    inner_marks: str
    final_marks: str
    # The pairs of words that usually have a hyphen between them.
    hyphenated: list[str]


class Lexicon(Versioned):
    version: int = 2
    words: dict[str, Annotated[int, Field(gt=0)]]
    # For each class, how often each phrase filled it. A listed one may count less than 1.
    phrases: list[dict[str, Annotated[FiniteFloat, Field(gt=0)]]]
    habits: Habits
    # Near 1 where the turns keep to a few patterns, and near 0 where each is worded anew.
    predictability: Annotated[float, Field(ge=0, le=1)] = 0.0


class SpeechRow(Record):
    """One condition on the turns of one language, or of "all". Rates run from 0 to 100."""

    condition: str
    language: str
    turns: int
    words: int
    wer: float | None
    wer_interval: Interval | None
    language_accuracy: float | None
    language_accuracy_interval: Interval | None
    cer: float | None
    cer_interval: Interval | None
    intent_accuracy: float | None


class Comparison(Record):
    baseline: str
    system: str
    test: PairedTest


class SpeechScores(Versioned):
    version: int = 1
    acoustic_model: str | None
    weights: Weights
    rows: tuple[SpeechRow, ...]
    comparisons: tuple[Comparison, ...]
    # Why each row that could not be heard was left out.
    rejects: tuple[str, ...]


class _Alternative(BaseModel, defer_build=True):
    text: str = Field(validation_alias=AliasChoices("text", "transcript"))
    language: str | None = None
    score: Annotated[float, Field(gt=-1e12, lt=1e12)] | None = None
    confidence: Annotated[float, Field(ge=0, le=1)] | None = None
    language_score: Annotated[float, Field(gt=-1e12, le=0)] = 0.0


_SHAPE = 'write {"nbest": [{"text": "due notti", "score": -1.2}, ...]}'
_RANK_STEP = 0.5
_LIST_NAMES = ("nbest", "hypotheses", "alternatives")


def parse_nbest(given: Any) -> list[Hypothesis]:
    """Another recogniser's list, from JSON. Unless all its entries are scored, rank stands in."""
    language = None
    if isinstance(given, dict):
        language = given.get("language")
        given = next((given[name] for name in _LIST_NAMES if name in given), None)
    if not isinstance(given, list):
        raise UserError("this is not an n-best list", _SHAPE)
    if len(given) > MAX_HYPOTHESES:
        cause = f"the list has {len(given):,} hypotheses, over the limit of {MAX_HYPOTHESES}"
        raise UserError(cause, "keep the best")
    entries = []
    for number, entry in enumerate(given, 1):
        fields = entry if isinstance(entry, dict) else {"text": entry}
        try:
            entries.append(_Alternative.model_validate({"language": language} | fields))
        except ValidationError as error:
            fault = error.errors()[0]
            cause = f"hypothesis {number}, {fault['loc'][0]}: {fault['msg'].lower()}"
            raise UserError(cause, _SHAPE) from None
        check_text(entries[-1].text)
    if sum(len(entry.text) for entry in entries) > MAX_NBEST_CHARACTERS:
        cause = f"the list is over the limit of {MAX_NBEST_CHARACTERS:,} characters"
        raise UserError(cause, "keep the best hypotheses")
    scores = [
        math.log(entry.confidence) if entry.score is None and entry.confidence else entry.score
        for entry in entries
    ]
    return [
        Hypothesis(
            entry.text,
            language_code(entry.language) if entry.language else None,
            -_RANK_STEP * rank if None in scores else score or 0.0,
            entry.language_score,
        )
        for rank, (entry, score) in enumerate(zip(entries, scores, strict=True))
    ]
