"""A target's sources of translations other than sections: `machine` files and glossaries."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from sluport.engines.corpus.provenance import Attributed
from sluport.pipelines.project.glossaries import Languages, glossaries
from sluport.pipelines.project.inputs import InputFile, Inputs
from sluport.pipelines.project.mix_ups import check_glossary_not_shared
from sluport.pipelines.project.sections import Returned
from sluport.schemas.errors import UserError
from sluport.schemas.formats import marks
from sluport.schemas.formats.section_files import aligned_files
from sluport.schemas.formats.sections import Translation, read_section
from sluport.schemas.project import Project
from sluport.schemas.turn import Reject

# A larger file is checked by the graph alone.
_SMALL_BYTES = 2**24


@dataclass(frozen=True)
class MachineFile:
    file: InputFile
    languages: Languages
    # For a section, in which only the rows that say so are a machine's.
    only_marked: bool = False

    @property
    def fingerprint(self) -> str:
        return f"{self.file.name} {self.file.digest} {self.languages} {self.only_marked}"

    def read(self) -> tuple[list[Translation], list[Reject]]:
        """Its rows, and those that cannot be read."""
        file = self.file
        if aligned_files(file.path, *self.languages).get("source") == file.path:
            return [], []
        file.check_is_readable_whole()
        read = read_section(file.path, *self.languages)
        file.check_unchanged()
        rows = [row for row in read if isinstance(row, Translation)]
        if self.only_marked:
            return [row for row in rows if row.mark == marks.MACHINE], []
        bad = [row._replace(path=file.name) for row in read if isinstance(row, Reject)]
        if bad and not rows:
            raise UserError(bad[0].reason, "", file.name, bad[0].line)
        return rows, bad


def machine_files(inputs: Inputs, returned: Returned) -> tuple[MachineFile, ...]:
    rows = (one for one in returned.rows if isinstance(one, Attributed))
    marked = {one.row.path for one in rows if one.status == "machine"}
    return (
        *(MachineFile(f, returned.languages, True) for f in inputs.sections if f.name in marked),
        *(MachineFile(file, returned.languages) for file in inputs.machine),
    )


def are_small(given: Iterable[InputFile]) -> bool:
    return all(file.size <= _SMALL_BYTES for file in given)


def check_sources(project: Project, inputs: Inputs) -> list[dict[str, Any]]:
    """The rows of each small file. Raises `UserError` for one that would stop a run."""
    languages = project.settings.languages
    machine, glossary = (
        [f for f in of if f.size <= _SMALL_BYTES] for of in (inputs.machine, inputs.glossary)
    )
    found = []
    for file in machine:
        rows, bad = MachineFile(file, languages).read()
        filled = sum(row.target is not None for row in rows)
        found.append({"path": file.name, "key": "machine", "rows": filled, "unreadable": len(bad)})
    for file, entries in glossaries(glossary, languages):
        check_glossary_not_shared(project, file, entries)
        found.append({"path": file.name, "key": "glossary", "rows": len(entries), "unreadable": 0})
    return found
