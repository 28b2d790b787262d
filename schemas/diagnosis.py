"""A run's errors by concept, by intent and by cause, and the rows that it made or left out."""

from typing import Any, Literal, NamedTuple

from sluport.schemas.scores import Quote, Record

ErrorKind = Literal["missed", "spurious", "confused", "edges", "value", "intent"]
CauseName = Literal[
    "value",
    "labels",
    "tags",
    "untranslated",
    "mistranslated",
    "rare",
    "unseen",
    "wording",
    "other_fold",
    "unexplained",
]
Fate = Literal["rejected", "stale", "set_aside", "refused"]
# The name of sluport's own translator, beside the files and engines of outside ones.
OWN_TRANSLATOR = "sluport"


class Advice(NamedTuple):
    title: str
    meaning: str
    # Both are empty where there is nothing to do.
    cost: str = ""
    cure: str = ""


# The cheapest cure comes first.
CAUSES: dict[CauseName, Advice] = {
    "value": Advice(
        "A value that no rule reads",
        "The model found the concept, and gave it no value or a wrong one.",
        "no paid words",
        "For a date, time or amount, add the phrase to a rule file and name that file as "
        "`[values] rules`. For any other concept, add it as a synonym to a list under "
        "`[values.lists]`.",
    ),
    "labels": Advice(
        "Labels that disagree in the source",
        "The source labels the same words, in the same surroundings, in two ways.",
        "no paid words",
        "Choose one label for each pair of turns, and correct the source. Translations follow "
        "their turns, so this helps every language.",
    ),
    "tags": Advice(
        "Tags that translators placed differently",
        "A person's translation is tagged unlike its source, or unlike another person's "
        "translation, so the model may be right.",
        "no paid words",
        "Look up these ids in the sections or the test set, and correct the tags that are wrong.",
    ),
    "untranslated": Advice(
        "A word that no translator has given",
        "No section, glossary or outside translator has this source word, so the machine copied "
        "it or guessed.",
        "a word list",
        "Fill in the column `target`, from the top down and as far as you like, and name the "
        "file as the target's `glossary`.",
    ),
    "mistranslated": Advice(
        "A poor machine translation",
        "The machine's turns use a word that people do not, or put a tag around the wrong words.",
        "paid words",
        "Have a translator correct the drafts that have these words, and put the file among the "
        "sections. A `glossary` entry also overrules the machine.",
    ),
    "rare": Advice(
        "Too few examples",
        "The source has under 10 examples of the concept or the intent.",
        "new source turns",
        "Write more source turns for these labels, or merge them with others.",
    ),
    "unseen": Advice(
        "Words that the source lacks",
        "The source itself hardly says this under this label, so no translation could teach it.",
        "new source turns",
        "Add source turns that say such things. For names and titles, a list under "
        "`[values.lists]` does the same.",
    ),
    "wording": Advice(
        "Another way to say it",
        "The person chose words that the training turns do not have under this label.",
        "paid words",
        "Have more turns translated, or name turns that were written in the language as the "
        "target's `train`, or its logs as `text`.",
    ),
    "other_fold": Advice(
        "Learnt from the turns that were held out",
        "The model that made the error had to do without the turns that teach this. The ported "
        "model has learnt from them.",
    ),
    "unexplained": Advice(
        "No cause found",
        "The training turns have these words under the right label, and often under others too. "
        "More turns of any kind may help.",
    ),
}


class Witness(Record):
    """A turn that shows a cause, and whose it is."""

    role: str
    id: str
    quote: Quote


class Case(Record):
    """One error. A missed concept and a refused turn have no `found`, a spurious one no `expected`.

    For a wrong value, the two are values; otherwise they are names. The turns are quoted with only
    the concepts that the error concerns.
    """

    id: str
    kind: ErrorKind
    label: str
    words: str | None = None
    expected: str | None = None
    found: str | None = None
    cause: CauseName
    evidence: str
    reference: Quote
    hypothesis: Quote
    source: Quote | None = None
    witnesses: tuple[Witness, ...] = ()


class Mixup(Record):
    """How often a label had errors of one kind. `other` is the label that was given instead."""

    kind: ErrorKind
    other: str | None = None
    errors: int


class LabelErrors(Record):
    """A concept's or an intent's errors."""

    name: str
    # In the references.
    mentions: int
    errors: int
    mixups: tuple[Mixup, ...] = ()
    causes: dict[CauseName, int] = {}  # noqa: RUF012
    examples: tuple[Case, ...] = ()


class Cause(Record):
    name: CauseName
    errors: int
    # The concepts and intents that it harms most, with their errors.
    labels: tuple[tuple[str, int], ...] = ()
    examples: tuple[Case, ...] = ()
    # What to correct or add, the most useful first. The columns depend on the cause.
    worklist: tuple[dict[str, Any], ...] = ()
    # Of a poor translation's source words, those that turns without a person's translation have.
    still_by_machine: tuple[str, ...] = ()
    # To run in the project's folder.
    commands: tuple[str, ...] = ()


class Diagnosis(Record):
    """An error is an intent or a concept that the caller would receive wrong, or not at all."""

    # The test set, or people's turns as the estimate's models tagged them.
    basis: Literal["test", "held_out"]
    # It rests on a random `turns` of so many.
    turns: int
    of_turns: int
    turns_with_source: int
    wrong_turns: int
    errors: int
    # Causes were looked for in this percentage of the corpus.
    corpus_share: float = 100
    # The most errors first. Labels without any are only counted.
    concepts: tuple[LabelErrors, ...] = ()
    intents: tuple[LabelErrors, ...] = ()
    concepts_right: int = 0
    intents_right: int = 0
    # Labels that have errors, and no room in the two lists.
    concepts_unlisted: int = 0
    intents_unlisted: int = 0
    causes: tuple[Cause, ...] = ()

    @property
    def refusals(self) -> int:
        """The errors in which a turn got no intent."""
        return sum(m.errors for intent in self.intents for m in intent.mixups if m.other is None)

    def first_step(self) -> Cause | None:
        """The cheapest cure for a twentieth of the errors or more; else that for the most."""
        curable = [cause for cause in self.causes if CAUSES[cause.name].cure]
        large = [cause for cause in curable if 20 * cause.errors >= self.errors]
        return min(large, key=lambda c: [*CAUSES].index(c.name), default=next(iter(curable), None))

    def tables(self) -> dict[str, list[dict[str, Any]]]:
        lists = {"concept": self.concepts, "intent": self.intents}
        return {
            "causes": [{"cause": cause.name, "errors": cause.errors} for cause in self.causes],
            "errors": [
                {"type": kind, "name": row.name, "mentions": row.mentions, "errors": row.errors}
                | {cause: row.causes.get(cause, 0) for cause in CAUSES}
                for kind, rows in lists.items()
                for row in rows
            ],
        }


class MachineTurn(Record):
    id: str
    source: Quote
    translation: Quote


class TranslatorSample(Record):
    """Some of one translator's turns, drawn by a hash of their ids."""

    translator: str
    turns: tuple[MachineTurn, ...]


class LeftOutRow(Record):
    path: str
    line: int | None
    id: str | None
    reason: str


class LeftOut(Record):
    """Examples of the rows that met one fate, with each kind of reason among them."""

    fate: Fate
    rows: int
    examples: tuple[LeftOutRow, ...]
