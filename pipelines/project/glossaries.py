"""A project's glossaries, parsed once in a process however many checks and stages read them."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

from sluport.pipelines.project.inputs import InputFile, Inputs, stamp
from sluport.schemas.formats.glossary import Entry, read_glossary, same_glossary
from sluport.schemas.turn import Turn

if TYPE_CHECKING:
    from sluport.engines.translation.glossary import Glossary

Languages = tuple[str, str]
# A larger file's entries would take the room that later stages need.
_KEPT_BYTES, _KEPT_FILES = 2**22, 16


@lru_cache(_KEPT_FILES)
def _parsed(path: str, languages: Languages, stamps: tuple[str, ...]) -> Sequence[Entry]:
    return read_glossary(path, *languages)


def entries_in(file: InputFile, languages: Languages) -> Sequence[Entry]:
    file.check_is_readable_whole()
    if file.size > _KEPT_BYTES:
        return read_glossary(file.path, *languages)
    return _parsed(file.path, languages, tuple(map(stamp, same_glossary(file.path, languages))))


def glossaries(
    given: Sequence[InputFile], languages: Languages
) -> Iterator[tuple[InputFile, Sequence[Entry]]]:
    """The entries of each. One that comes as two files is read once."""
    for file in {tuple(same_glossary(file.path, languages)): file for file in given}.values():
        yield file, entries_in(file, languages)
        file.check_unchanged()


def relevant_entries(inputs: Inputs, source: Iterable[Turn], languages: Languages) -> "Glossary":
    """What a run's graph would keep of them."""
    from sluport.engines.corpus.sampling import filled
    from sluport.engines.translation.glossary import Vocabulary, relevant

    entries = (own for _, own in glossaries(inputs.glossary, languages))
    return relevant(entries, filled(Vocabulary(), source), languages).without(inputs.commissioned)
