"""What `train-speech` is asked for, and what it stores."""

import unicodedata
from collections.abc import Sequence
from typing import Annotated, Any, NamedTuple

from pydantic import Field

from sluport.schemas.errors import UserError
from sluport.schemas.formats.records import plain_key
from sluport.schemas.formats.sheets import write_csv
from sluport.schemas.formats.tables import read_table
from sluport.schemas.scores import Record, Versioned
from sluport.schemas.storage import files
from sluport.schemas.turn import language_code

CARD, ARRAYS = "recogniser.json", "model.safetensors"
PHONES, TREES = "phones.csv", "trees.txt"
_NEEDED = ("language", "phone", "unit")


class Frames(Record):
    """Where the frames that stand in for cepstra come from."""

    encoder: str
    layer: Annotated[int, Field(gt=0)]
    # Of some of its weights: another encoder's frames would mean nothing to the network.
    digest: str


class SpeechSettings(NamedTuple):
    encoder: str
    # Turns, for each language.
    synthesised: int
    voices: Sequence[str]
    language_question: bool


class Phone(Record):
    """A language's phone, and the unit of the universal set that models it."""

    language: str
    phone: str
    unit: str
    # In the training speech.
    count: int = 0
    example: str = ""


class Card(Versioned):
    version: int = 1
    frames: Frames
    arrays_digest: str
    phones: tuple[Phone, ...]
    tied_states: int
    questions: int
    language_questions: int
    # By language.
    recorded_minutes: dict[str, float]
    synthesised_minutes: dict[str, float]
    # Why each recording that could not be used was left out.
    rejects: tuple[str, ...]

    @property
    def languages(self) -> list[str]:
        return list(dict.fromkeys(phone.language for phone in self.phones))

    def summary(self) -> dict[str, Any]:
        spoken = {
            phone.unit: {p.language for p in self.phones if p.unit == phone.unit}
            for phone in self.phones
        }
        languages = [
            {
                "language": language,
                "recorded_minutes": self.recorded_minutes.get(language, 0.0),
                "synthesised_minutes": self.synthesised_minutes.get(language, 0.0),
                "units": sum(language in one for one in spoken.values()),
                "shared_units": sum({language} < one for one in spoken.values()),
            }
            for language in self.languages
        ]
        counts = self.model_dump(
            mode="json", include={"tied_states", "questions", "language_questions", "rejects"}
        )
        return {"languages": languages, "units": len(spoken), **counts}


def is_trained(acoustic_model: str) -> bool:
    """Whether it is a folder that `train-speech` wrote."""
    return files.exists(files.join(acoustic_model, CARD))


def write_phones(phones: tuple[Phone, ...], path: str) -> None:
    columns = list(Phone.model_fields)
    write_csv([columns, *([getattr(one, c) for c in columns] for one in phones)], path, ",")


def read_phones(path: str) -> list[Phone]:
    """A table as `write_phones` wrote it and a user changed it. Rows with no unit are left out."""

    def score(names: tuple[str, ...]) -> int:
        return len(_NEEDED) * set(_NEEDED).issubset(map(plain_key, names))

    phones: dict[tuple[str, str], Phone] = {}
    for line, row in read_table(path, path.lower().endswith(".xlsx"), score, ",".join(_NEEDED)):
        try:
            if isinstance(row, UserError):
                raise row
            cells = {plain_key(name): str(cell).strip() for name, cell in row.items() if cell}
            if "unit" not in cells:
                continue
            if not cells.keys() >= set(_NEEDED):
                raise UserError("the row lacks its language or its phone", "fill it in")
            # An editor may have joined a letter and its diacritic, which stand apart in phones.
            symbol, unit = (unicodedata.normalize("NFD", cells[name]) for name in _NEEDED[1:])
            language, written = language_code(cells["language"]), cells.get("count", "")
            count = int(written) if written.isdecimal() else 0
            phone = Phone(language=language, phone=symbol, unit=unit, count=count)
            if phones.setdefault((language, symbol), phone).unit != unit:
                raise UserError(f"the phone {symbol!r} has two units", "keep one of its rows")
        except UserError as error:
            raise UserError(error.cause, error.cure, path, line) from None
    if not phones:
        raise UserError("no row gives a unit", f"change a {PHONES} that `train-speech` wrote", path)
    return list(phones.values())
