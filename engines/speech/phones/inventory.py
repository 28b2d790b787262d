"""One set of phones for several languages."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations, product

from sluport.engines.speech.phones.articulation import distance
from sluport.schemas.acoustic import Phone
from sluport.schemas.errors import UserError

# Phones of different languages are merged up to this distance: one small feature, and length.
_ALIKE = 0.32
# A phone that all the languages together have less often cannot be learnt, and goes with the
# nearest of its language.
_RARE = 10


def nearest(symbol: str, among: Iterable[Phone]) -> Phone:
    return min(among, key=lambda phone: (distance(symbol, phone.phone), -phone.count))


def universal_set(
    counts: Mapping[tuple[str, str], int],
    examples: Mapping[tuple[str, str], str],
    overruled: Sequence[Phone] = (),
) -> tuple[Phone, ...]:
    """Gives each language's phones, known by language and symbol, their units.

    The nearest are merged first, but never two of one language, whose words they tell apart.
    """
    phones = [
        Phone(language=key[0], phone=key[1], unit="", count=count, example=examples[key])
        for key, count in sorted(counts.items(), key=lambda item: (-item[1], item[0]))
    ]
    commonest = {phone.language: phone.count for phone in reversed(phones)}
    pooled = Counter[str]()
    for phone in phones:
        pooled[phone.phone] += phone.count
    common = [one for one in phones if pooled[one.phone] >= min(_RARE, commonest[one.language])]
    units = {phone: [phone] for phone in common}
    for first, second in sorted(combinations(common, 2), key=_apart):
        if _apart((first, second)) > _ALIKE:
            break
        pairs = list(product(units[first], units[second]))
        if all(a.language != b.language and _apart((a, b)) <= _ALIKE for a, b in pairs):
            merged = sorted(units[first] + units[second], key=common.index)
            units |= dict.fromkeys(merged, merged)
    names = _names(units.values())
    chosen = {(phone.language, phone.phone): phone.unit for phone in overruled}
    # A phone with a count was met by an earlier training, and so is no slip of the pen.
    typed = {(phone.language, phone.phone) for phone in overruled if not phone.count}
    if unknown := sorted(typed - counts.keys()):
        cause = "no word of the training speech in {} has the phone {!r}".format(*unknown[0])
        raise UserError(cause, "take its row out of the table of phones")
    merged_phones = []
    for phone in sorted(phones, key=lambda phone: phone.language):
        model = nearest(phone.phone, (one for one in common if one.language == phone.language))
        unit = chosen.get((phone.language, phone.phone)) or names[units[model][0]]
        merged_phones.append(phone.model_copy(update={"unit": unit}))
    return tuple(merged_phones)


def _apart(pair: tuple[Phone, Phone]) -> float:
    return distance(pair[0].phone, pair[1].phone)


def _names(units: Iterable[list[Phone]]) -> dict[Phone, str]:
    """A unit is called after its commonest phone."""
    names, taken = {}, Counter[str]()
    for phone in dict.fromkeys(members[0] for members in units):
        taken[phone.phone] += 1
        names[phone] = phone.phone + (str(taken[phone.phone]) if taken[phone.phone] > 1 else "")
    return names
