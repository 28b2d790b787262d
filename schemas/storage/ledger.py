"""What was sent to translators, and which source text each translation belongs to.

Neither can be rebuilt from the inputs, so they are no stages, and outlive `prune`.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import ClassVar, Self

from pydantic import ValidationError

from sluport.schemas.errors import DamagedError
from sluport.schemas.scores import Record
from sluport.schemas.storage import files
from sluport.schemas.storage.store import damaged, is_run_id, read_sealed, write_sealed


class _Stored(Record):
    FOLDER: ClassVar[str]
    VERSION: ClassVar[int]
    # What is lost with a damaged record.
    LOSS: ClassVar[str]

    # Like a run's id, it tells when the record was made.
    name: str
    # Of the source and of the target. Records of version 1 do not say.
    languages: tuple[str, str] | None = None

    def save(self, root: str) -> None:
        path = files.join(root, self.FOLDER, f"{self.name}.json")
        write_sealed(path, self.model_dump(mode="json", exclude={"name"}), self.VERSION)

    @classmethod
    def load_all(cls, root: str) -> Iterator[Self]:
        """The oldest first. Other files, such as a file manager's, are passed over."""
        for file in files.names(files.join(root, cls.FOLDER)):
            if file.endswith(".json") and is_run_id(name := file.removesuffix(".json")):
                path = files.join(root, cls.FOLDER, file)
                cure = f"restore it from a backup, or delete it; {cls.LOSS}"
                try:
                    record = read_sealed(path, cls.VERSION)
                    # Version 1 of a shipment has the ids alone.
                    turns = [{"id": id} for id in record.pop("ids", ())]
                    yield cls.model_validate({"name": name, "turns": turns} | record)
                except (ValidationError, TypeError, DamagedError):
                    raise damaged(path, cure) from None


class SentTurn(Record):
    """Texts have their tags inline."""

    id: str
    source: str | None = None
    draft: str = ""


class Shipment(_Stored):
    """One file that `select` wrote."""

    FOLDER = "sent"
    VERSION = 2
    LOSS = "its turns may then be offered again"

    file: str
    digest: str
    turns: tuple[SentTurn, ...]


class Commission(_Stored):
    """The turns of a shipment that are a test set, and stay out of training."""

    FOLDER = "sent/tests"
    VERSION = 1
    LOSS = "its turns are then trained on like any others"

    turns: tuple[SentTurn, ...]


class ReceivedTurn(Record):
    """A person's translation, beside the source turn as it was. Texts have their tags inline."""

    file: str | None
    id: str | None
    source: str
    # Whether `source` has the tags that the turn had.
    tagged: bool
    target: str
    # The fingerprint of the source corpus at the time, where it is known.
    corpus: str | None = None
    # Whether `source` was found by the row's id or text. While the corpus stays the same, such a
    # record adds nothing.
    looked_up: bool = False


class Receipt(_Stored):
    """The translations that one command saw for the first time."""

    FOLDER = "seen"
    VERSION = 1
    LOSS = "its translations are then taken for those of today's source turns"

    turns: tuple[ReceivedTurn, ...]


@dataclass
class Ledger:
    """The records of one pair of languages, the oldest first."""

    shipments: list[Shipment] = field(default_factory=list)
    receipts: list[Receipt] = field(default_factory=list)
    # What was sent out for other languages.
    elsewhere: list[Shipment] = field(default_factory=list)
