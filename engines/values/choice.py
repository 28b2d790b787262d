"""Choosing, from the source corpus, how each concept gets its value."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime
from typing import NamedTuple, Self

from sluport.engines.corpus.sampling import BottomK, BottomKs, draw
from sluport.engines.values.addresses import ADDRESSES
from sluport.engines.values.conventions import with_conventions
from sluport.engines.values.grammar import suggest
from sluport.engines.values.kinds import EMBEDDED_KINDS, KINDS, PROBES, RELATIVE_KINDS
from sluport.engines.values.methods import Method as Method
from sluport.engines.values.methods import Methods as Methods
from sluport.engines.values.methods import is_day
from sluport.engines.values.normaliser import Normaliser
from sluport.engines.values.resources import CLASSIFIER, LIST, NONE, RULE, Resources
from sluport.engines.values.rules import Rules
from sluport.schemas.errors import UserError
from sluport.schemas.turn import Turn

# Mentions of each concept that are judged: enough to tell a share to within five points.
SAMPLE = 400
# Whole turns, in which to see what becomes of the phrases that the grammar finds.
TURNS = 2_000
# So many mentions show that a concept is not for rules, as most are not.
PILOT = 40
# Where there are values, a rule must give this share of them, and be right this often when it
# answers. The classifier takes what it leaves.
MIN_GIVEN, MIN_PRECISION = 0.25, 0.75
# Where there are none, it must read this share of the mentions.
MIN_READ = 0.5
# As if it had failed on this many more, since "Yesterday" alone may as well be a song.
DOUBT = 2
# What a further kind must add.
MIN_GAIN = 0.02
# With no values to go by, a plainer kind that reads nearly as much wins: time over datetime.
AS_GOOD = 0.9
_TEMPORAL = RELATIVE_KINDS | {"duration"}
_ASKED = "asked for by the project or its bot"


class _Mention(NamedTuple):
    language: str
    phrase: str
    value: str | None
    reference: datetime | None


class Mentions:
    """An accumulator: a sample of the mentions of each concept in the source corpus."""

    def __init__(self, resources: Resources) -> None:
        self._resources = resources
        self._valued = BottomKs[tuple[str, int, _Mention]](SAMPLE)
        self._unvalued = BottomKs[tuple[str, int, _Mention]](SAMPLE)
        self._with_two_dates = BottomK[Turn](SAMPLE)
        self._turns = BottomK[Turn](TURNS)

    def add(self, turn: Turn) -> None:
        reference = turn.time or self._resources.reference_time
        if reference and sum(is_day(concept.value) for concept in turn.concepts) > 1:
            self._with_two_dates.add(replace(turn, time=reference, extra={}))
        if turn.tagged and (rank := draw((turn.id, turn.text))) < self._turns.ceiling:
            self._turns.add(replace(turn, extra={}), rank)
        for c in turn.concepts:
            mention = _Mention(turn.language, turn.words_of(c), c.value, reference)
            samples = self._unvalued if c.value is None else self._valued
            samples[c.name].add((turn.id, c.start, mention))

    def merge(self, other: Self) -> Self:
        self._valued.merge(other._valued)
        self._unvalued.merge(other._unvalued)
        self._with_two_dates.merge(other._with_two_dates)
        self._turns.merge(other._turns)
        return self

    def choose_methods(self) -> Methods:
        resources, samples = self._resources, self._unvalued | self._valued
        names = sorted(samples)
        for name in (*resources.lists, *resources.overrides):
            # A bot's concept is missing if its only turns are held out for a test.
            if name not in names and name not in resources.types:
                cause = f"[values] names the concept {name!r}, which the source corpus lacks"
                raise UserError(cause, suggest(name, names))
        methods = {}
        for name in names:
            mentions = [mention for _, _, mention in samples[name].counts()]
            methods[name] = _choose(name, mentions, name in self._valued, resources)
        for name, kinds in resources.find.items():
            valued, tagged = name in self._valued, name in samples
            if phrases := tuple(kind for kind in kinds if kind not in ADDRESSES):
                methods[name] = Method(RULE, phrases, valued, _ASKED, asked=True, tagged=tagged)
            elif not tagged:
                methods[name] = Method(RULE, evidence=f"{', '.join(kinds)}: {_ASKED}", tagged=False)
        if not _joins_ranges(self._with_two_dates.counts(), Methods(methods), resources):
            methods = {name: replace(method, joins=False) for name, method in methods.items()}
        chosen = Methods(methods)
        turns = self._turns.counts()
        return with_conventions(chosen, turns, resources) if chosen.has_rules else chosen


def _joins_ranges(turns: Iterable[Turn], methods: Methods, resources: Resources) -> bool:
    """False for a corpus that values each end of "the 3rd to 5 May" on its own."""
    balance = 0
    for turn in turns:
        normaliser = Normaliser(methods, resources, turn.language)
        joined = normaliser.values(turn.text, turn.concepts, turn.time)
        for concept, value in zip(turn.concepts, joined, strict=True):
            alone = normaliser.read(concept.name, turn.words_of(concept), turn.time)
            balance += (value == concept.value) - (alone == concept.value)
    return balance >= 0


def _choose(name: str, mentions: list[_Mention], valued: bool, resources: Resources) -> Method:
    if override := tuple(resources.overrides.get(name, ())):
        if override == (CLASSIFIER,) and not valued:
            cause = f"the concept {name!r} has no values for a classifier to learn"
            raise UserError(cause, "give it values in the source corpus, or a rule or a list")
        method, kinds = (RULE, override) if override[0] in KINDS else (override[0], ())
        return Method(method, kinds, valued, "set by the project or its bot")
    total = len(mentions)
    sampled = f"of {total:,} mentions" + (" sampled" if total >= SAMPLE else "")
    verb = "is right on" if valued else "reads"
    kinds, covered = _best_kinds(mentions, valued, resources)
    if covered >= (MIN_GIVEN * total if valued else MIN_READ * (total + DOUBT)):
        return Method(RULE, kinds, valued, f"{verb} {covered / total:.0%} {sampled}")
    if name in resources.lists:
        # The list may well be in the target language alone, so that a low share means little.
        lists = Normaliser(Methods(), resources, min(mention.language for mention in mentions))
        found = sum(lists.listed(name, mention.phrase) is not None for mention in mentions)
        return Method(LIST, (), valued, f"has {found / total:.0%} {sampled}")
    if valued:
        values = len({mention.value for mention in mentions})
        return Method(CLASSIFIER, (), valued, f"{values:,} values in {sampled[3:]}")
    return Method(NONE, evidence="no values, and no rule reads it")


def _best_kinds(
    mentions: list[_Mention], valued: bool, resources: Resources
) -> tuple[tuple[str, ...], int]:
    """Kinds, each the best for what those before it leave, and the mentions that they get right."""
    # Without values to check against, any name with a number in it would pass for a count.
    kinds = [kind for kind in KINDS if valued or kind not in EMBEDDED_KINDS]
    pilot = Counter(mentions[:PILOT])
    read = sum(n for m, n in pilot.items() if any(_verdict(m, kind, resources) for kind in kinds))
    if read < MIN_GIVEN / 2 * pilot.total():
        return (), 0
    verdicts = {kind: {m: _verdict(m, kind, resources) for m in set(mentions)} for kind in kinds}
    chosen: list[str] = []
    left, covered = Counter(mentions), 0
    while True:
        gains = {}
        for kind, verdict in verdicts.items():
            tally = Counter[bool | None]()
            for mention, count in left.items():
                tally[verdict[mention]] += count
            is_akin = valued or not chosen or {kind, chosen[0]} <= _TEMPORAL
            if is_akin and tally[True] >= MIN_PRECISION * (tally[True] + tally[False]):
                gains[kind] = tally[True]
        enough = max(gains.values(), default=0) * (1 if valued else AS_GOOD)
        best = next((kind for kind, gain in gains.items() if gain >= enough), "")
        if gains.get(best, 0) < MIN_GAIN * len(mentions):
            return tuple(chosen), covered
        chosen.append(best)
        covered += gains[best]
        left = Counter({m: count for m, count in left.items() if verdicts[best][m] is None})


def _verdict(mention: _Mention, kind: str, resources: Resources) -> bool | None:
    """Whether the kind's reading is right, as far as can be told; None if it has none."""
    rules = Rules.load(mention.language, resources.rules)
    reading = rules.read(mention.phrase, kind, mention.reference)
    if reading is None or mention.value is None or reading == mention.value:
        return None if reading is None else True
    if mention.reference is not None or kind not in RELATIVE_KINDS:
        return False
    # The labeller knew what day it was and we do not: a value of the right form has to do.
    resolved = rules.read(mention.phrase, kind, PROBES[0]) or reading
    return resolved != reading and _form(resolved) == _form(mention.value)


def _form(value: str) -> str:
    return re.sub(r"\d", "0", value)
