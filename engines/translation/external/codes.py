"""What engines call a language."""

import re
from collections.abc import Iterable
from contextlib import suppress

from babel import Locale, UnknownLocaleError
from babel.core import get_global

from sluport.schemas.turn import base_language


def english_name(language: str) -> str:
    """`Portuguese (Brazil)` for `pt-BR`; the code itself where CLDR has no name."""
    with suppress(ValueError, UnknownLocaleError):
        return Locale.parse(language, sep="-").get_display_name("en") or language
    return str(Locale("en").languages.get(base_language(language), language))


def _parts(code: str) -> tuple[str, str, str]:
    """The language, as CLDR calls it, and the script and region that the code names."""
    base, *rest = re.findall("[A-Za-z]+", code)
    base = get_global("language_aliases").get(base.lower(), base.lower()).partition("_")[0]
    script = next((part.title() for part in rest if len(part) == 4), "")
    region = next((part.upper() for part in rest if len(part) == 2), "")
    return {"no": "nb"}.get(base, base), script, region


def _script(base: str, script: str, region: str) -> str:
    likely = get_global("likely_subtags")
    return script or _parts(likely.get(f"{base}_{region}") or likely.get(base, base))[1]


def closest_code(language: str, codes: Iterable[str]) -> str | None:
    """Of a model's codes, such as `fra_Latn`, `__fr__` or `>>fra<<`, the one for a language.

    A code for another script will not do; one for another region will, for want of a better.
    """
    base, script, region = _parts(language)
    script = _script(base, script, region)
    fitting = [
        (parts[2] != region, bool(parts[2]), not parts[1], code)
        for code in codes
        if (parts := _parts(code))[0] == base and _script(*parts) == script
    ]
    return min(fitting)[-1] if fitting else None


def deepl_target(language: str) -> str:
    """DeepL wants the variant of some languages, and refuses that of the others."""
    base, script, region = _parts(language)
    if base == "en":
        return "EN-US" if region in ("", "US") else "EN-GB"
    if base == "pt":
        # As in CLDR, Portuguese alone is Brazil's.
        return "PT-BR" if region in ("", "BR") else "PT-PT"
    if base == "zh":
        return f"ZH-{_script(base, script, region).upper()}"
    if base == "es" and language not in ("es", "es-ES"):
        return "ES-419"
    return deepl_source(language)


def deepl_source(language: str) -> str:
    base = base_language(language)
    return {"no": "nb", "fil": "tl"}.get(base, base).upper()
