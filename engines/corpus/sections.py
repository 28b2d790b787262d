"""Translators' rows, joined to the source turns that they translate."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple
from unicodedata import normalize

from sluport.engines.corpus.matching import Candidates
from sluport.engines.corpus.provenance import Attributed
from sluport.engines.corpus.relabelling import relabel
from sluport.engines.corpus.sampling import filled
from sluport.schemas.formats.section_files import path_order
from sluport.schemas.formats.sections import Translation, read_section
from sluport.schemas.identity import is_content_id, wording
from sluport.schemas.turn import Pair, Reject, Turn, count_words

# TER's search for shifts is cubic; no spoken turn is this long.
_LONGEST_FOR_TER = 100

_Fate = Literal["used", "waiting", "machine", "stale", "superseded", "rejected"]


@dataclass(frozen=True)
class SectionFile:
    """What became of one file's rows; each is counted once, from `used` to `rejected`."""

    path: str
    rows: int
    used: int
    waiting: int
    machine: int
    stale: int
    superseded: int
    rejected: int
    # Of the waiting rows: those that only lack a mark.
    unmarked: int
    # Of the used rows: those whose tags are still to be projected, and their source's words.
    to_project: int
    source_words: int
    # Finished rows that went out with a draft, those changed, and the edit rate in percent.
    drafts: int
    edited: int
    ter: float | None


class Stale(NamedTuple):
    """A person's translation of a text that the source no longer has."""

    row: Translation
    # The turn that has the row's id now.
    successor: Turn | None

    def notice(self) -> Reject:
        saw = repr(self.row.source.text) if self.row.source else "a turn"
        now = "that the source no longer has"
        if self.successor:
            now = f"and turn {self.successor.id!r} now says {self.successor.text!r}"
        reason = f"stale: it translates {saw}{',' * bool(self.successor)} {now}"
        return Reject(self.row.path, self.row.line, self.row.id, reason)


@dataclass(frozen=True)
class Sections:
    # In the order of their ids. A target that is not `tagged` needs its tags projected.
    pairs: list[Pair]
    rejects: list[Reject]
    stale: list[Stale]
    # The drafts that came back unchanged, and have no mark that we know.
    unmarked: list[Translation]
    # Ids that have a row, and no translation yet.
    sent_out: frozenset[str]
    files: list[SectionFile]
    # The file and line of each pair's translation, by id.
    places: Mapping[str, tuple[str, int]]
    # Each person's row, with the source turn that it belongs to.
    received: list[tuple[Translation, Turn]]
    # The concept names that rows have and their pairs do not, since the source's labels count.
    outdated_names: Counter[str]


def read_sections(
    paths: Iterable[str], source_language: str, target_language: str
) -> list[Translation | Reject]:
    by_file: dict[str, list[Translation | Reject]] = {}
    for path in paths:
        # Both files of a line-aligned pair give the same rows.
        if rows := read_section(path, source_language, target_language):
            by_file[rows[0].path] = rows
    return [row for path in sorted(by_file, key=path_order) for row in by_file[path]]


def _seen(one: Attributed, source: Turn) -> Turn | None:
    same = (t for t in (one.row.source, one.sent) if t and wording(t.text) == wording(source.text))
    return next(same, None)


def _as_first_seen(one: Attributed, turn: Turn | None) -> Turn | None:
    """Where nothing tells the text or the tags that a translator saw, today's stand for them."""
    seen = turn and _seen(one, turn)
    return seen if seen and seen.tagged else turn or one.row.source


def _pair(one: Attributed, target: Turn, source: Turn, known: Collection[str]) -> Pair:
    target = relabel(target, _seen(one, source), source, known)
    lost_all = one.row.typed and bool(source.concepts) and not target.concepts
    completed = replace(
        target,
        id=source.id,
        tagged=target.tagged and not lost_all,
        intent=source.intent or target.intent,
        dialogue=target.dialogue or source.dialogue,
        position=source.position if target.position is None else target.position,
        time=target.time or source.time,
        origin="manual",
        confidence=None,
        unknown_words=0,
        extra=target.extra or source.extra,
    )
    return Pair(source, completed)


def _why_not(row: Translation, named: Sequence[Turn]) -> str:
    if row.source:
        return f"no source turn says {row.source.text!r}; check that the file is this project's"
    if named:
        return f"id {row.id!r} may be {named[0].id!r} or {named[1].id!r}; write it in full"
    if row.id:
        return f"unknown id {row.id!r}; use the ids of the source corpus"
    return "the row has neither an id nor its source text; give it one of them"


def _edit_rate(edits: Sequence[tuple[str, str]]) -> float | None:
    """TER of the drafts, with what the translators made of them as the reference."""
    edits = [edit for edit in edits if max(len(text.split()) for text in edit) <= _LONGEST_FOR_TER]
    if not edits:
        return None
    from sacrebleu.metrics.ter import TER

    from sluport.engines.text.tokens import is_unspaced

    def spaced(text: str) -> str:
        return "".join(
            f" {letter} " if is_unspaced(letter) else letter for letter in normalize("NFC", text)
        )

    drafts, finals = ([spaced(text) for text in side] for side in zip(*edits, strict=True))
    return round(float(TER().corpus_score(drafts, [finals]).score), 2)


def _summary(
    path: str, fates: Sequence[tuple[_Fate, Attributed | None, Pair | None]]
) -> SectionFile:
    counts = Counter(fate for fate, _, _ in fates)
    used = [pair for _, _, pair in fates if pair]
    rows = [one for _, one, _ in fates if one]
    drafted = [(one.draft, one.target.text, one.status) for one in rows if one.target and one.draft]
    return SectionFile(
        path,
        rows=len(fates),
        used=len(used),
        waiting=counts["waiting"],
        machine=counts["machine"],
        stale=counts["stale"],
        superseded=counts["superseded"],
        rejected=counts["rejected"],
        unmarked=sum(one.status == "unmarked" for one in rows),
        to_project=sum(bool(source.concepts) and not target.tagged for source, target in used),
        source_words=sum(count_words(pair.source.text) for pair in used),
        drafts=len(drafted),
        edited=sum(status == "edited" for _, _, status in drafted),
        ter=_edit_rate([(draft, final) for draft, final, _ in drafted]),
    )


class _Join:
    """Rows in the order of their files, each beside the turn that it means today."""

    def __init__(self, rows: Sequence[Attributed], source: Iterable[Turn]) -> None:
        self.candidates = filled(Candidates(rows), source)
        self.matches = list(zip(rows, self.candidates.match(rows), strict=True))
        translated = [(one, turn) for one, turn in self.matches if turn and one.target]
        self.winners = {turn.id: one for one, turn in translated}
        self._last_in_file = {(one.row.path, turn.id): one.row for one, turn in translated}
        # A file of which nothing is or ever was in the source is not stale, but some other file.
        self._ours = {one.row.path for one, turn in self.matches if turn or one.is_known}

    def fate(self, one: Attributed, turn: Turn | None) -> _Fate | Reject:
        row = one.row
        if one.target is None:
            return "machine" if one.status == "machine" else "waiting"
        if turn is None:
            successor = self.candidates.only_named(row.id)
            if is_content_id(row.id or "") or (
                row.source and (successor or row.path in self._ours)
            ):
                return "superseded" if successor and successor.id in self.winners else "stale"
            return Reject(row.path, row.line, row.id, _why_not(row, self.candidates.named(row.id)))
        if self.winners[turn.id] is one:
            return "used"
        later = self._last_in_file[row.path, turn.id]
        if row.id and row.id == later.id and later is not row:
            reason = f"duplicate id {row.id!r}, also on line {later.line}; keep one of the rows"
            return Reject(row.path, row.line, row.id, reason)
        return "superseded"


def join_sections(
    rows: Sequence[Attributed | Reject], source: Iterable[Turn], concept_names: Collection[str]
) -> Sections:
    """One pair for each turn that a person has translated. `source` is read once, and not kept.

    Of several translations of a turn, that of the file last in natural order wins, and within it
    the last row. `concept_names` are the source corpus's; they are needed after `source` is read.
    """
    rejects = [row for row in rows if isinstance(row, Reject)]
    given = [row for row in rows if isinstance(row, Attributed)]
    paths = sorted({row.path for row in rejects} | {one.row.path for one in given}, key=path_order)
    order = {path: at for at, path in enumerate(paths)}
    join = _Join(sorted(given, key=lambda one: (order[one.row.path], one.row.line)), source)

    fates: dict[str, list[tuple[_Fate, Attributed | None, Pair | None]]] = {p: [] for p in order}
    stale, unmarked, received, outdated = [], [], [], Counter[str]()
    for one, turn in join.matches:
        fate, pair = join.fate(one, turn), None
        if isinstance(fate, Reject):
            rejects.append(fate)
            continue
        if one.target and (seen := _as_first_seen(one, turn)):
            received.append((one.row, seen))
        if fate == "stale":
            stale.append(Stale(one.row, join.candidates.only_named(one.row.id)))
        elif fate == "used" and one.target and turn:
            pair = _pair(one, one.target, turn, concept_names)
            outdated.update({c.name for c in one.target.concepts}.difference(concept_names))
        elif one.status == "unmarked" and turn and turn.id not in join.winners:
            unmarked.append(one.row)
        fates[one.row.path].append((fate, one, pair))
    for rejected in rejects:
        fates[rejected.path].append(("rejected", None, None))

    pairs = [pair for outcomes in fates.values() for _, _, pair in outcomes if pair]
    out = {turn.id for one, turn in join.matches if turn and one.status != "machine"}
    return Sections(
        pairs=sorted(pairs, key=lambda pair: pair.source.id),
        rejects=sorted(rejects, key=lambda rejected: (order[rejected.path], rejected.line or 0)),
        stale=stale,
        unmarked=unmarked,
        sent_out=frozenset(out.difference(join.winners)),
        files=[_summary(path, outcomes) for path, outcomes in fates.items()],
        places={id: (one.row.path, one.row.line) for id, one in sorted(join.winners.items())},
        received=received,
        outdated_names=outdated,
    )
