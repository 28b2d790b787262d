"""What a section tells translators about a row, beside its text."""

from sluport.schemas.turn import Turn

_TAGS = "Put each tag around the words that say the same, in any order; leave its name and value"


def intent_note(source: Turn) -> str:
    return _printable(source.intent or "")


def tag_note(source: Turn) -> str:
    """It names the tags, which a CAT tool shows as bare numbers. Empty for a turn without any."""
    named = (f"{concept.name} = “{source.words_of(concept)}”" for concept in source.concepts)
    return _printable(f"{_TAGS}: {', '.join(named)}") if source.concepts else ""


def _printable(text: str) -> str:
    """Neither XML nor a workbook can hold a control character."""
    return "".join(" " if letter < " " or letter in "\ufffe\uffff" else letter for letter in text)
