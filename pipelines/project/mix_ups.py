"""Sections and glossaries that are another language's, or have lost their content."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress

from sluport.engines.corpus.provenance import Attributed
from sluport.engines.corpus.sections import read_sections
from sluport.engines.text.tokens import words
from sluport.pipelines.project.glossaries import entries_in
from sluport.pipelines.project.inputs import InputFile, Inputs, glossary_paths, section_paths
from sluport.schemas.errors import UserError
from sluport.schemas.formats.glossary import Entry
from sluport.schemas.formats.sections import Translation
from sluport.schemas.project import Project
from sluport.schemas.storage.ledger import Ledger
from sluport.schemas.turn import Reject, base_language

# So many rows know well over this share of the words of more rows in their language.
_ENOUGH_ROWS, _KNOWN_SHARE = 100, 0.4


def check_not_shared(project: Project, rows: Sequence[Translation | Reject]) -> None:
    """Two targets may read one file only if it has a column, or a variant, for each language."""

    def texts(found: Sequence[Translation | Reject], path: str) -> list[str]:
        own = (row for row in found if isinstance(row, Translation) and row.path == path)
        return [row.target.text for row in own if row.target]

    paths = {row.path for row in rows}
    for other in project.each():
        is_other = other.settings.languages != project.settings.languages
        for path in sorted(paths.intersection(section_paths(other))) if is_other else ():
            theirs: Sequence[Translation | Reject] = ()
            with suppress(UserError):
                theirs = read_sections([path], *other.settings.languages)
            if texts(rows, path) and texts(rows, path) == texts(theirs, path):
                cause = (
                    f"the file is also a section of the target {other.settings.target.language!r}"
                )
                raise UserError(
                    cause, "give each target a folder of its own", project.relative(path)
                )


def check_glossary_not_shared(project: Project, file: InputFile, entries: Sequence[Entry]) -> None:
    """One language's terms would be forced on another. Names that stay as they are suit all."""
    if 2 * sum(source.lower() == target.lower() for source, target in entries) > len(entries):
        return
    for other in project.each():
        language = other.settings.target.language
        if base_language(language) == base_language(project.settings.target.language):
            continue
        if file.path in glossary_paths(other):
            theirs: Sequence[Entry] = ()
            with suppress(UserError):
                theirs = entries_in(file, other.settings.languages)
            if theirs == entries:
                cause = f"the target {language!r} reads the same translations from this glossary"
                cure = "name a column for each language, or give each target a file of its own"
                raise UserError(cause, cure, file.name)


def check_not_misplaced(
    project: Project, rows: Sequence[Attributed | Reject], ledger: Ledger
) -> None:
    """Refuses a file that went out for another language, and has few of this one's words."""
    by_file = defaultdict(list)
    for one in rows if ledger.elsewhere else ():
        if isinstance(one, Attributed) and one.target:
            by_file[one.row.path].append((one.row.id, one.target))
    ours = {turn.id for shipment in ledger.shipments for turn in shipment.turns}
    for shipment in ledger.elsewhere:
        theirs = {turn.id for turn in shipment.turns}
        for path, found in by_file.items():
            ids = {id for id, _ in found}
            if ids <= theirs and not ids <= ours and path not in project.settings.checks.verified:
                others = [t for other, rest in by_file.items() if other != path for _, t in rest]
                known = {word for turn in others for word in words(turn.text, turn.language)}
                used = [w for _, t in found for w in words(t.text, t.language) if w.isalpha()]
                is_foreign = sum(word in known for word in used) < _KNOWN_SHARE * len(used)
                if is_foreign and len(others) >= _ENOUGH_ROWS and shipment.languages:
                    cause = f"these turns were sent out for {shipment.languages[1]!r}"
                    cure = "move the file or, if it is right here, list it in `checks.verified`"
                    raise UserError(cause, cure, path)


def check_none_emptied(inputs: Inputs, ledger: Ledger) -> None:
    had_work = {turn.file for receipt in ledger.receipts for turn in receipt.turns}
    for file in inputs.sections:
        if not file.size and file.name in had_work:
            raise UserError(
                "the file had translations, and is empty", "restore it, or delete it", file.name
            )
