"""Whether a text is in another language than it should be, by langid's 140 languages."""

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


def is_foreign(text: str, language: str) -> bool:
    """Never true for a language that langid does not know."""
    import py3langid

    ranked, base = py3langid.rank(text), base_language(language)
    labels = _LABELS.get(base, (base,))
    own = next((score for label, score in ranked if label in labels), None)
    return own is not None and bool(ranked[0][1] - own > _MARGIN)
