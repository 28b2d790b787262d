"""The test set that `select --test` has commissioned for a language."""

from sluport.schemas.formats.inline import salvage_inline
from sluport.schemas.identity import wording
from sluport.schemas.project import Project
from sluport.schemas.storage.ledger import Commission


def commissioned(project: Project) -> tuple[str, ...]:
    """The wordings of its source turns, in order."""
    own = (
        turn.source or ""
        for one in Commission.load_all(project.output)
        if one.languages == project.settings.languages
        for turn in one.turns
    )
    return tuple(sorted({wording(salvage_inline(source)[0]) for source in own}))
