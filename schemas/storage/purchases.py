"""What an outside engine was sent, and what it gave.

It was paid for, so it is no stage: it outlives fingerprints, `prune` and versions of sluport. Each
request has a file, written before it is sent and again when it is answered. So whatever ends a run,
no answer is lost but those on their way, and even those count against the budget.
"""

import re
import secrets
from collections import Counter
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from pydantic import Field, ValidationError

from sluport.schemas.errors import DamagedError
from sluport.schemas.scores import Record
from sluport.schemas.storage import files
from sluport.schemas.storage.store import (
    damaged,
    fingerprint,
    new_run_id,
    read_sealed,
    write_sealed,
)

VERSION = 1
_NAME = re.compile(r"\d{8}-\d{6}-[0-9a-f]+\.json")
_CURE = "restore it from a backup, or delete it; its turns are then bought again"


class Bought(Record):
    # The `content_id` of the source text, which no line number or id has a part in.
    key: str
    # As sent, and as it came back. With `tags`, both are XML in which concepts have numbers.
    source: str
    # None until an answer comes, and empty where the engine has none to give.
    translation: str | None = None
    tags: bool = False


class Purchase(Record):
    """One request."""

    name: str = Field(default_factory=lambda: new_run_id() + secrets.token_hex(4))
    engine: dict[str, Any]
    # What it takes from the budget.
    characters: int
    turns: tuple[Bought, ...]
    # What the service says that it charged for, such as `input_tokens`.
    billed: dict[str, int] = Field(default_factory=dict)

    def save(self, folder: str) -> None:
        record = self.model_dump(mode="json", exclude={"name"})
        write_sealed(files.join(folder, f"{self.name}.json"), record, VERSION)

    def cancel(self, folder: str) -> None:
        """For a request that surely cost nothing."""
        files.remove(files.join(folder, f"{self.name}.json"))


def purchases_folder(output: str, languages: tuple[str, str], engine: Mapping[str, Any]) -> str:
    name = f"{engine['kind']}-{fingerprint(engine)}"
    return files.join(output, "bought", "_".join(languages), name)


def _read(folder: str, name: str) -> Purchase | None:
    path = files.join(folder, name)
    try:
        return Purchase.model_validate(read_sealed(path, VERSION) | {"name": name})
    except (ValidationError, DamagedError):
        # Another run may have just cancelled it.
        if files.exists(path):
            raise damaged(path, _CURE) from None
        return None


@dataclass
class Purchases:
    """All that one engine has been asked, for one pair of languages."""

    # By key: the first answer, which stands for good.
    answers: dict[str, Bought] = field(default_factory=dict)
    characters: int = 0
    requests: int = 0
    billed: Counter[str] = field(default_factory=Counter)

    @classmethod
    def read(cls, folder: str) -> "Purchases":
        purchases, names = cls(), filter(_NAME.fullmatch, files.names(folder))
        with ThreadPoolExecutor(1 if files.is_local(folder) else 16) as pool:
            for purchase in filter(None, pool.map(partial(_read, folder), names)):
                purchases.characters += purchase.characters
                purchases.add_answers(purchase)
        return purchases

    def add_answers(self, purchase: Purchase) -> None:
        self.requests += 1
        self.billed.update(purchase.billed)
        for bought in purchase.turns:
            if bought.translation is not None:
                self.answers.setdefault(bought.key, bought)
