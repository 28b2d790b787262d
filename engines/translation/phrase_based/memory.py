"""The translator's own files: its translation memory and spelling, and its word table."""

from sluport.engines.translation.phrase_based.spelling import Spelling
from sluport.schemas.scores import Versioned

MEMORY_FILE = "translator.json"
DICTIONARY_FILE = "dictionary.json"
MOSES_INI = "moses.ini"


class Memory(Versioned):
    version: int = 1
    source_language: str
    target_language: str
    # By concept name and source phrase: the usual translation, and its confidence.
    phrases: dict[str, dict[str, tuple[list[str], float]]]
    # Concepts that hold names, and those of them whose words stay as they are.
    name_concepts: list[str]
    copied_concepts: list[str]
    keeps_digits: bool
    known_words: list[str]
    # Empty for a word whose translation is no cognate.
    cognates: dict[str, str]
    spelling: Spelling
    # The glossary's terms, which every translation must have.
    terms: tuple[tuple[str, str], ...] = ()


class Dictionary(Versioned):
    """For the tagger: how often each source word was linked with each target word."""

    version: int = 1
    words: dict[str, dict[str, int]]
