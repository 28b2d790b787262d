"""Rows that are set aside: repeated ids, and when bad rows are too many to go on without."""

from sluport.schemas.errors import UserError
from sluport.schemas.turn import Reject

# The pattern of a user's text within a reason, as `repr` writes it.
QUOTED = r"""(?<!\w)'(?:[^'\\]|\\.)*'(?!\w)|"(?:[^"\\]|\\.)*\""""


class Ids:
    """Keeps the ids of a corpus distinct, given its rows in the order of its files."""

    def __init__(self) -> None:
        self._first: dict[str, tuple[str, int]] = {}

    def admit(self, id: str, path: str, line: int, repeat: str | None) -> str | Reject:
        """The row's id, or its reject. A turn that is named by its wording may be said again.

        `repeat` is then the id that it takes.
        """
        if id not in self._first:
            self._first[id] = path, line
            return id
        if repeat:
            return repeat
        first_path, first_line = self._first[id]
        where = f"line {first_line}" if first_path == path else f"{first_path}:{first_line}"
        reason = f"duplicate id {id!r}, first used on {where}; give each turn its own"
        return Reject(path, line, id, reason)


def place(reject: Reject) -> tuple[str, int, str]:
    return reject.path, reject.line or 0, reject.id or ""


def check_share(first: Reject | None, rejected: int, rows: int, max_share: float) -> None:
    """Raises `UserError`, at the first bad row, if the bad rows are over their share."""
    if first is not None and rejected > max_share * rows:
        tally = f"{rejected:,} of {rows:,} rows are bad; checks.max_rejects allows {max_share:.1%}"
        raise UserError(f"{first.reason} ({tally})", "", first.path, first.line)


def check_corpus(name: str, turns: int, is_labelled: bool) -> None:
    """`is_labelled` tells whether any turn has an intent or a concept, or none needs to."""
    if not turns:
        raise UserError("the corpus has no turns", "check the file", name)
    if not is_labelled:
        cure = "name the intents' column `intent`, or tag concepts as docs/formats.md shows"
        raise UserError("the corpus has no intents and no concepts", cure, name)
