"""A project's sections, read in the light of its ledger."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from sluport.engines.corpus.provenance import Attributed, attribute, newly_received
from sluport.engines.corpus.sections import Sections, read_sections
from sluport.pipelines.project.inputs import Inputs
from sluport.pipelines.project.ledger import inline, read_ledger, turns_named
from sluport.pipelines.project.mix_ups import (
    check_none_emptied,
    check_not_misplaced,
    check_not_shared,
)
from sluport.schemas.identity import is_line_id, wording
from sluport.schemas.project import Project
from sluport.schemas.storage.ledger import Ledger, Receipt
from sluport.schemas.storage.store import fingerprint, new_run_id
from sluport.schemas.turn import Reject


@dataclass(frozen=True)
class Returned:
    """The rows of all sections, each known to be a person's or not."""

    rows: list[Attributed | Reject]
    ledger: Ledger
    languages: tuple[str, str]
    # The fingerprint of the source corpus.
    corpus: str
    # The wordings of the commissioned test turns.
    commissioned: frozenset[str] = frozenset()

    @property
    def translated(self) -> list[Attributed]:
        return [one for one in self.rows if isinstance(one, Attributed) and one.target]

    @property
    def test_turns(self) -> int:
        """How many of the commissioned test turns have come back."""
        seen = (one.row.source for one in self.translated) if self.commissioned else ()
        return len(self.commissioned.intersection(wording(turn.text) for turn in seen if turn))

    @property
    def training_turns(self) -> int:
        """At most so many of people's turns are there to learn from: some may be stale."""
        turns = {row.id or (row.path, row.line) for row, *_ in self.translated}
        return len(turns) - self.test_turns

    @property
    def digest(self) -> str:
        """Covers what the rows teach, and not the names of their files, or rows that still wait."""
        files = {one.row.path: None for one in self.translated}
        numbers = {path: number for number, path in enumerate(files)}
        return fingerprint([(numbers[one.row.path], _taught(one)) for one in self.translated])

    def record(self, sections: Sections, root: str) -> None:
        """Notes which source text each new translation belongs to, before that can change."""
        if turns := newly_received(sections.received, self.ledger, self.corpus):
            Receipt(name=new_run_id(), languages=self.languages, turns=turns).save(root)


def _taught(one: Attributed) -> object:
    row = one.row
    sources = [(inline(turn), turn.tagged) for turn in (row.source, one.sent) if turn]
    return row.id, sources, row.typed, row.target and replace(row.target, id="")


def read_returned(project: Project, inputs: Inputs, save: bool = False) -> Returned:
    """`save` lets it bring the ledger's stored records up to date."""
    languages = project.settings.languages
    source = inputs.corpora["source.train"]
    corpus = fingerprint([file.digest for file in source.files])
    read = read_sections([file.path for file in inputs.sections], *languages)
    for file in inputs.sections:
        file.check_unchanged()
    check_not_shared(project, read)
    ledger = read_ledger(project.output, languages, source, save, project.targets[0].languages)
    check_none_emptied(inputs, ledger)
    rows = attribute(
        (row._replace(path=project.relative(row.path)) for row in read), ledger, corpus
    )
    check_not_misplaced(project, rows, ledger)
    lines = turns_named(source, _line_ids(rows), lines_only=True)
    for at, one in enumerate(rows):
        if isinstance(one, Attributed) and not one.row.source and one.row.id in lines:
            rows[at] = one._replace(row=one.row._replace(source=lines[one.row.id]))
    return Returned(rows, ledger, languages, corpus, frozenset(inputs.commissioned))


def _line_ids(rows: Sequence[Attributed | Reject]) -> set[str]:
    """Of the rows that name their turn by its line, and are not yet in the ledger."""
    ids = (one.row.id for one in rows if isinstance(one, Attributed) and not one.row.source)
    return {id for id in ids if id and is_line_id(id)}
