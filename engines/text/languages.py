"""Whether a text is in another language than it should be, by langid's 140 languages."""

from collections.abc import Iterable

from sluport.schemas.turn import base_language

# The log odds by which another language must lead. Names and loans lead by less.
_MARGIN = 5.0
# What langid calls a language, and its others that a speaker's short line cannot be told from.
_LABELS = {
    "ar": ("ar", "ary", "arz"),
    "zh": ("zh", "yue", "wuu"),
    "fil": ("tl",),
    "iw": ("he",),
    **dict.fromkeys(("no", "nb", "nn"), ("no", "nn")),
    **dict.fromkeys(("id", "ms"), ("id", "ms")),
    **dict.fromkeys(("bs", "hr", "sr"), ("bs", "hr", "sr")),
}


def foreign_lead(text: str, languages: Iterable[str]) -> float | None:
    """The log odds of the likeliest language over the likeliest of these, so 0 if it is one of
    them. None if langid knows none of them."""
    import py3langid

    bases = map(base_language, languages)
    labels = {label for base in bases for label in _LABELS.get(base, (base,))}
    # To rank them all takes twice as long.
    if py3langid.classify(text)[0] in labels:
        return 0.0
    ranked = py3langid.rank(text)
    return next((ranked[0][1] - score for label, score in ranked if label in labels), None)


def is_foreign(text: str, language: str) -> bool:
    """Never true for a language that langid does not know."""
    return (foreign_lead(text, [language]) or 0.0) > _MARGIN
