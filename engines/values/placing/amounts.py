"""Two amounts that name their currency once: "between 80 and 120 euros", "$80-120"."""

from collections.abc import Sequence
from decimal import Decimal
from itertools import pairwise

from sluport.engines.values.atoms import key, pieces
from sluport.engines.values.finding.phrases import Phrase
from sluport.engines.values.placing.scene import Placed, Scene

# Further apart than this, the first has left its scale unsaid: "2 to 3 thousand euros".
_WIDEST = 100


def share_currencies(scene: Scene, units: Sequence[Phrase]) -> None:
    """Gives the bare number to the concept of the amount beside it."""
    for left, right in pairwise(units):
        amount, number = (left, right) if left.reading.kind == "money" else (right, left)
        owners = [each for each in scene.placed if amount.touches(each.start, each.end)]
        if amount.reading.kind != "money" or len(owners) != 1 or not _is_range(scene, left, right):
            continue
        [owner], words = owners, scene.text[number.first : number.last]
        bare = number.reading.rules.read(words, "number")
        value = amount.reading.value("money", None)
        if not (bare and value and "money" in owner.method.kinds):
            continue
        # In "from 80 euros to 2 nights", the number counts something else.
        if number is right and scene.next_word(number.end) and not _is_opened(scene, left):
            continue
        figure, currency = value.split()
        low, high = map(Decimal, (figure, bare) if number is right else (bare, figure))
        if not 0 < low < high:
            continue
        scene.placed = [p for p in scene.placed if p is owner or not number.touches(p.start, p.end)]
        owner.start, owner.end = amount.core_start, amount.core_end
        owner.settle(value)
        other = Placed(owner.name, number.first, number.last, owner.method, owner.confidence)
        other.settle(f"{bare} {currency}" if high < _WIDEST * low else None)
        scene.placed.append(other)


def _is_range(scene: Scene, left: Phrase, right: Phrase) -> bool:
    """A "to" that is also an "at" needs a "from": "pour 2 à 120 euros" is a price for two."""
    expand = left.reading.rules.grammar.expand
    link = key(scene.text[left.last : right.first])
    if link in expand("$to") and link not in expand("$at"):
        return True
    return link in expand("($to|$and) [$the]") and _is_opened(scene, left)


def _is_opened(scene: Scene, left: Phrase) -> bool:
    """An article may follow the opening word: "tra gli 80 e i 120 euro"."""
    expand = left.reading.rules.grammar.expand
    words = [word for word in pieces(scene.text[: left.first])[-2:] if word not in expand("$the")]
    return bool(words) and words[-1] in expand("$from|$between")
