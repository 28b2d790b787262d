"""What the metrics report. Rates run from 0 to 100, and are None with nothing to divide by."""

from typing import Self

from pydantic import BaseModel, ConfigDict, ValidationError

from sluport.schemas.errors import DamagedError, UserError
from sluport.schemas.storage.files import StrPath, read_bytes, write_bytes
from sluport.schemas.turn import Concept, Turn

# The ends of a 95% bootstrap interval.
Interval = tuple[float, float]


class Record(BaseModel):
    """`model_dump(mode="json")` gives plain numbers, strings, lists and dictionaries."""

    model_config = ConfigDict(frozen=True, defer_build=True)


class Versioned(Record):
    """A record that is stored as JSON. A subclass gives `version` its current value as default."""

    version: int

    def save(self, path: StrPath, indent: int | None = None) -> None:
        write_bytes(path, (self.model_dump_json(indent=indent) + "\n").encode())

    @classmethod
    def load(cls, path: StrPath) -> Self:
        content, known = read_bytes(path), cls.model_fields["version"].default
        try:
            version = Versioned.model_validate_json(content).version
            if version <= known:
                return cls.model_validate_json(content)
        except ValidationError:
            cause = "the file is damaged, or of another kind"
            raise DamagedError(cause, "run the command that wrote it again", str(path)) from None
        cause = f"the file has format version {version}, and this sluport reads up to {known}"
        raise UserError(cause, "upgrade sluport", str(path))


class Edits(Record):
    substitutions: int = 0
    deletions: int = 0
    insertions: int = 0


class ValueScores(Record):
    """The fate of the reference values whose concept was found, with its exact span."""

    right: int = 0
    wrong: int = 0
    absent: int = 0
    error_rate: float | None = None


class ConceptRow(Record):
    name: str
    references: int
    hypotheses: int
    correct: int
    precision: float | None
    recall: float | None
    f1: float | None
    value_error_rate: float | None = None


class Confusion(Record):
    """A deletion has no hypothesis, and an insertion no reference."""

    reference: str | None
    hypothesis: str | None
    count: int


class Quote(Record):
    """As much of a turn as a reader needs."""

    language: str
    text: str
    concepts: tuple[Concept, ...] = ()
    intent: str | None = None

    @classmethod
    def of(cls, turn: Turn) -> "Quote":
        return cls(
            language=turn.language, text=turn.text, concepts=turn.concepts, intent=turn.intent
        )


class Mistake(Record):
    id: str
    # Edits on names with values.
    errors: int
    reference: Quote
    hypothesis: Quote
    source: Quote | None = None
    # The machine translation of `source`.
    translation: Quote | None = None


class ConceptScores(Record):
    turns: int
    # In the references.
    concepts: int
    cer: float | None
    cer_interval: Interval | None
    edits: Edits
    # On names with values; None where no reference has a value.
    value_cer: float | None
    value_cer_interval: Interval | None
    value_edits: Edits | None
    values: ValueScores | None
    precision: float | None
    recall: float | None
    f1: float | None
    f1_interval: Interval | None
    intent_accuracy: float | None
    # Earlier releases stored none.
    intent_accuracy_interval: Interval | None = None
    # Of the turns that have an intent, those called out of scope, if any. They count as wrong.
    refused: float | None = None
    exact_match: float | None
    per_concept: tuple[ConceptRow, ...]
    confusions: tuple[Confusion, ...]
    signature: str


class TranslationScores(Record):
    turns: int
    bleu: float | None
    bleu_interval: Interval | None
    chrf: float | None
    chrf_interval: Interval | None
    concepts_kept: float | None
    bleu_signature: str
    chrf_signature: str


class PerplexityScores(Record):
    """The `known` figures leave out the words that the manual model does not know."""

    turns: int
    words: int
    unknown_words: int
    manual: float | None
    manual_known: float | None
    mixture: float | None
    mixture_known: float | None
    signature: str


class PairedTest(Record):
    """Two systems on the same turns; `difference` is `system - baseline`."""

    metric: str
    baseline: float
    system: float
    difference: float
    interval: Interval | None
    p_value: float
    signature: str
