"""The declared feature sets. A feature is a 64-bit key, so that NumPy can extract many at once."""

import re
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache
from hashlib import blake2b

import numpy as np

from sluport.engines.tagging.rows import Rows, stacked
from sluport.engines.tagging.token_features import CACHED_WORDS, TokenFeatures, key_of, shape_of
from sluport.engines.tagging.weights import ABSENT, Ints, Keys

_REACH = 6
_CACHED_LENGTHS = 32
# `context` is the turn's intent or, inside a concept, that concept's name.
_VIEWS = (
    *("context", "any", "word", "stem", "length", "shape", "capitals", "mark", "listed"),
    *(f"prefix{length}" for length in (2, 3, 4, 5)),
    *(f"suffix{length}" for length in (1, 2, 3, 4)),
    *(f"run{start}" for start in (1, 2, 3, 4)),
)
_CONTEXT, _ANY = map(_VIEWS.index, ("context", "any"))
# Each template is one view of the token at an offset, or two such views together. Templates
# that have `~` for `@` share their weights with those of the same view at other offsets.
TEMPLATES = {
    "words": ("word@0", "word@-1", "word@1", "word@-2", "word@2"),
    "ngrams": ("word@-1 word@0", "word@0 word@1", "word@-2 word@-1"),
    "prefixes": ("prefix2@0", "prefix3@0", "prefix4@0", "prefix5@0", "prefix4@-1", "prefix4@1"),
    "suffixes": ("suffix1@0", "suffix2@0", "suffix3@0", "suffix4@0", "suffix2@-1"),
    "capitalisation": ("capitals@0", "capitals@-1", "capitals@1"),
    "punctuation": ("mark@0", "mark@1"),
    "shapes": ("shape@0", "shape@-1 shape@0", "shape@1 shape@0"),
    "letters": ("length@0", "run1~0", "run2~0", "run3~0", "run4~0"),
    "surroundings": tuple(f"stem~{offset}" for offset in (-6, -5, -4, -3, 3, 4, 5, 6)),
    "intent": ("context@0", "word@0 context@0", "word@-1 context@0", "word@1 context@0"),
    "lists": ("listed@0", "listed@0 context@0", "listed@-1", "listed@1"),
}
# A token's place in a value takes the view of its place in a list, where it has none there.
TEMPLATES["values"] = TEMPLATES["lists"]
# Beyond the ends of a text there is a word that no text holds, and there are no surface features.
_EDGE: TokenFeatures = (" ", "", "", "")


class Templates:
    """The CRF's features of each token."""

    def __init__(self, feature_sets: Collection[str]) -> None:
        chosen = (t for name, each in TEMPLATES.items() if name in feature_sets for t in each)
        halves = [f"{template} any@0".split()[:2] for template in ("any@0", *dict.fromkeys(chosen))]
        self._places = np.array([[_place(half) for half in both] for both in halves]).T
        self._salts = np.array([[_salt(both, 0), _salt(both, 1)] for both in halves], np.uint64).T
        self._layout = lru_cache(_CACHED_LENGTHS)(self._find_layout)
        # Most templates see a single token, so that their keys are the same wherever it stands.
        self._offsets, self._views = np.divmod(self._places, len(_VIEWS))
        is_single = (self._views[0] != _CONTEXT) & (self._views[1] == _ANY)
        self.size, self.single, self.joint = (
            len(halves),
            *map(np.flatnonzero, (is_single, ~is_single)),
        )

    def keys(self, rows: Sequence[Sequence[TokenFeatures]], contexts: Iterable[str]) -> Keys:
        """Keys by template, row and token, for rows of one length."""
        edge = _views(_EDGE) * _REACH
        joined = edge + (edge * 2).join([b"".join(map(_views, row)) for row in rows]) + edge
        views = np.ndarray((len(rows), len(joined) // 8 // len(rows)), np.uint64, bytearray(joined))
        views[:, 0] = list(map(key_of, contexts))
        places, salts = self._layout(len(rows[0]))
        return _keys(views.take(places, 1).swapaxes(0, 1), salts[:, None]).transpose(1, 0, 2)

    def single_keys(self, tokens: Sequence[TokenFeatures]) -> Keys:
        """By `single` template and token; the edge of a text is one more."""
        halves = _view_table(tokens).T[self._views[:, self.single]]
        return _keys(halves, self._salts[:, self.single, None])

    def single_places(self, rows: Rows) -> Ints:
        """By `single` template, row and token: its place among the `single_keys`."""
        starts = np.arange(len(self.single)) * (len(rows.distinct) + 1)
        places: Ints = _around(rows)[self._offsets[0, self.single]] + starts[:, None, None]
        return places

    def joint_keys(self, rows: Rows, contexts: Iterable[str]) -> Keys:
        """By `joint` template, row and token."""
        views, tokens = self._views[:, self.joint], _around(rows)[self._offsets[:, self.joint]]
        halves = rows.table(_view_table).take(tokens * len(_VIEWS) + views[:, :, None, None])
        halves[views == _CONTEXT] = np.array(list(map(key_of, contexts)), np.uint64)[:, None]
        return _keys(halves, self._salts[:, self.joint, None, None])

    def _find_layout(self, length: int) -> tuple[Ints, Keys]:
        """By half, template and token: its place among a row's views, and its salt."""
        places = self._places[:, :, None] + np.arange(length) * len(_VIEWS)
        # The context stands once, at the start of the row.
        places[places % len(_VIEWS) == 0] = 0
        return places, self._salts[:, :, None].repeat(length, 2)


def _keys(halves: Keys, salts: Keys) -> Keys:
    """From the views of each template's two halves, along the first axis."""
    halves *= salts
    keys: Keys = halves[0] + halves[1]
    keys[halves[0] == ABSENT] = ABSENT
    return keys


def _view_table(tokens: Sequence[TokenFeatures]) -> Keys:
    return stacked(map(_views, [*tokens, _EDGE]), len(tokens) + 1, np.uint64)


def _around(rows: Rows) -> Ints:
    """By offset, row and token: the number of the token there, or that of the edge."""
    count, length = rows.numbers.shape
    padded = np.full((count, length + 2 * _REACH), len(rows.distinct))
    padded[:, _REACH:-_REACH] = rows.numbers
    strides = padded.itemsize, *padded.strides
    return np.ndarray((2 * _REACH + 1, count, length), padded.dtype, padded, 0, strides)


def _place(half: str) -> int:
    view, offset = re.split("[@~]", half)
    return (int(offset) + _REACH) * len(_VIEWS) + _VIEWS.index(view)


def _salt(template: list[str], half: int) -> int:
    name = re.sub(r"\d?~-?\d", "~", f"{template} {half}")
    return int.from_bytes(blake2b(name.encode(), digest_size=8).digest()) | 1


@lru_cache(CACHED_WORDS)
def _views(token: TokenFeatures) -> bytes:
    word, *surface = token
    prefixes = (word[:length] if len(word) >= length else "" for length in (2, 3, 4, 5))
    suffixes = (word[-length:] if len(word) >= length else "" for length in (1, 2, 3, 4))
    runs = (word[start : start + 4] if len(word) > start + 4 else "" for start in (1, 2, 3, 4))
    outline = (word[:5].strip(), str(min(len(word), 9)), shape_of(word))
    views = ("", "any", word, *outline, *surface, *prefixes, *suffixes, *runs)
    return np.array([key_of(view) for view in views], np.uint64).tobytes()
