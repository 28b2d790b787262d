"""Drawing a test set from the source: turns as users say them, not those that teach the most."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterator, Sequence

from sluport.engines.corpus.sampling import draw
from sluport.schemas.identity import wording
from sluport.schemas.turn import Turn, count_words


def draw_test_turns(turns: Sequence[Turn], taken: Collection[str], words: int) -> list[Turn]:
    """A random sample of distinct turns, with at most `words` words and no wording in `taken`.

    What `select` has taken is richer in concepts than what it has left. So the draw is from all
    the turns, and one that is taken gives its place to a free turn with the same labels.
    """
    shuffled = sorted(turns, key=lambda turn: (draw(("test", turn.id)), turn.id))
    keys = {turn.id: wording(turn.text) for turn in turns}
    used = set(taken)
    alike: defaultdict[Hashable, list[Turn]] = defaultdict(list)
    for turn in shuffled:
        for kind in _kinds(turn) if keys[turn.id] not in used else ():
            alike[kind].append(turn)

    def stand_ins(turn: Turn) -> Iterator[Turn]:
        yield turn
        for kind in _kinds(turn):
            while alike[kind]:
                yield alike[kind].pop()

    chosen = []
    for drawn in shuffled:
        free = next((one for one in stand_ins(drawn) if keys[one.id] not in used), None)
        if free is None:
            continue
        # Filling the last words with short turns would make the test easier.
        if (words := words - count_words(free.text)) < 0:
            break
        used.add(keys[free.id])
        chosen.append(free)
    return chosen


def _kinds(turn: Turn) -> tuple[Hashable, ...]:
    """What a turn shares with its stand-ins, the closest first."""
    names = tuple(sorted(concept.name for concept in turn.concepts))
    return ("all", turn.intent, names), ("concepts", names), ("count", len(names))
