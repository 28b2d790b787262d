"""Learning values from turns in the language that the model will serve."""

import json
import math
import tempfile
from collections import Counter, defaultdict
from dataclasses import asdict, replace
from fractions import Fraction
from pathlib import Path
from typing import Any, Self

import pycrfsuite

from sluport.engines.corpus.sampling import BottomKs, draw
from sluport.engines.values.atoms import pieces
from sluport.engines.values.carrying import without_false_friends
from sluport.engines.values.classifier import COPIES, Classifier, Mention
from sluport.engines.values.coverage import Coverage
from sluport.engines.values.kinds import EMBEDDED_KINDS
from sluport.engines.values.methods import Method, Methods
from sluport.engines.values.normaliser import Normaliser
from sluport.engines.values.reader import MODEL_FILE, VERSION, is_timeless
from sluport.engines.values.resources import NONE, Resources
from sluport.engines.values.rules import MAX_CHARACTERS, Rules
from sluport.schemas.turn import Turn

# By concept: distinct mentions that are remembered, and those and the values that are weighed.
MAX_MENTIONS, MAX_WEIGHED, MAX_VALUES = 50_000, 5_000, 300
# How often an answer on a phrase that training had not seen must be right, or none is given.
MIN_PRECISION = 0.85
_FOLDS = 3
_FEWEST_NAMES = 5
# With fewer phrases, none of them rare, a concept has probably shown all that it has.
_OPEN_CLASS = 16
_Examples = Counter[tuple[Mention, str]]


class ValueExamples:
    """An accumulator: a sample of each concept's phrases, with their values."""

    def __init__(self, methods: Methods) -> None:
        self._methods = methods
        self._samples = BottomKs[tuple[Mention, str]](MAX_MENTIONS)
        # A machine repeats the few names that it knows, and leaves others in the source's spelling.
        self._by_people = BottomKs[tuple[str, str]](MAX_MENTIONS)
        self._coverage = Coverage(methods)
        self._learnt = {
            name
            for name, method in methods.concepts.items()
            if method.name != NONE and (method.valued or is_timeless(method))
        }

    def add(self, turn: Turn) -> None:
        self._coverage.add(turn)
        for c in turn.concepts:
            if c.value is not None and c.name in self._learnt and c.end - c.start <= MAX_CHARACTERS:
                self._samples[c.name].add((Mention.within(turn.text, c.start, c.end), c.value))
                if turn.origin != "machine":
                    self._by_people[c.name].add((turn.words_of(c).strip(), c.value))

    def merge(self, other: Self) -> Self:
        self._samples.merge(other._samples)
        self._by_people.merge(other._by_people)
        self._coverage.merge(other._coverage)
        return self

    def train(self, folder: Path, resources: Resources, language: str) -> dict[str, Any]:
        """Writes all that `Values.load` needs, and gives a summary."""
        rules, methods = Rules.load(language, resources.rules), self._methods
        classifiers, types = {}, resources.types
        for name in sorted(self._samples):
            akin = [one for one in types if types[one] == types.get(name)] or [name]
            examples = sum((self._samples[one].counts() for one in akin), _Examples())
            written = self._by_people[name].counts()
            classifiers[name] = _train(examples, written, methods[name], rules)
        said = {name: sample.counts() for name, sample in self._by_people.items()}
        model = {
            "version": VERSION,
            "language": language,
            "methods": methods.to_json(),
            "resources": without_false_friends(resources, said).to_json(),
            "classifiers": {name: asdict(classifier) for name, classifier in classifiers.items()},
        }
        folder.mkdir(parents=True, exist_ok=True)
        (folder / MODEL_FILE).write_text(json.dumps(model, sort_keys=True))
        counts = Counter(method.name for method in methods.concepts.values())
        return {
            "methods": dict(sorted(counts.items())),
            "classifiers": len(classifiers),
            "read": self._coverage.shares(Normaliser(methods, resources, language), classifiers),
        }


def _train(
    examples: _Examples, written: Counter[tuple[str, str]], method: Method, rules: Rules
) -> Classifier:
    by_phrase: dict[str, Counter[str]] = defaultdict(Counter)
    for (mention, value), count in examples.items():
        by_phrase[mention.key][value] += count
    memory = {phrase: sorted(seen) for phrase, seen in by_phrase.items()}
    if not method.valued:
        # A value that only a rule vouches for, from across a translation, must come twice.
        return Classifier({p: values for p, values in memory.items() if by_phrase[p].total() > 1})
    # A value's own spelling stands for it, though the corpus may only say it in other words.
    named = defaultdict(list)
    for value in sorted({value for _, value in examples} if not method.kinds else ()):
        named[Mention(value, "", "").key].append(value)
    memory = {**named, **memory}
    copy = _copy(written)
    # Where new names are copied, only the phrases with several values are left to weigh.
    weighed = _most_telling(
        Counter({e: n for e, n in examples.items() if not copy or len(memory[e[0].key]) > 1})
    )
    return replace(
        _fit(weighed),
        memory=memory,
        threshold=_threshold(weighed),
        copy=copy,
        inflects=not method.kinds,
        misleading=_misleading(examples, method, rules),
    )


def _copy(written: Counter[tuple[str, str]]) -> str | None:
    """Phrases that came once tell what new ones will be like; failing those, the rarer half."""
    counts, most = sorted(written.values()), 1
    if counts.count(1) < _FEWEST_NAMES and len(counts) >= _OPEN_CLASS:
        most = counts[len(counts) // 2]
    rare = [both for both, count in written.items() if count <= most]
    right = {
        way: sum(copy(phrase) == value for phrase, value in rare) for way, copy in COPIES.items()
    }
    best = max(right, key=right.__getitem__)
    return best if right[best] >= max(_FEWEST_NAMES, MIN_PRECISION * len(rare)) else None


def _most_telling(examples: _Examples) -> _Examples:
    values = Counter[str]()
    for (_, value), count in examples.items():
        values[value] += count
    common = dict(values.most_common(MAX_VALUES))
    kept = [(example, count) for example, count in examples.most_common() if example[1] in common]
    return Counter(dict(kept[:MAX_WEIGHED]))


def _fit(examples: _Examples) -> Classifier:
    """A CRF over sequences of one item is a maximum-entropy classifier with sparse weights."""
    values = sorted({value for _, value in examples})
    if len(values) < 2:
        return Classifier()
    labels = {value: str(index) for index, value in enumerate(values)}
    # CRFsuite's dump of its weights is safe to parse when every name is a number.
    numbers: dict[str, int] = defaultdict(lambda: len(numbers))
    trainer = pycrfsuite.Trainer("lbfgs", {"c2": 0.05, "max_iterations": 40}, verbose=False)
    for (mention, value), count in examples.items():
        features = [str(numbers[feature]) for feature in mention.features()]
        for _ in range(1 + int(math.log2(count))):
            trainer.append([features], [labels[value]])
    with tempfile.TemporaryDirectory() as scratch:
        trainer.train(path := f"{scratch}/values.crf")
        tagger = pycrfsuite.Tagger()
        with tagger.open(path):
            fitted = tagger.info().state_features
    names = list(numbers)
    weights = defaultdict(list)
    for (number, label), weight in fitted.items():
        weights[names[int(number)]].append((int(label), round(weight, 3)))
    return Classifier(values=values, weights=dict(weights))


def _threshold(examples: _Examples) -> float:
    """The lowest probability above which guesses at held-out phrases were right often enough."""
    folds = {example: draw(example[0].key) % _FOLDS for example in examples}
    guesses = []
    for fold in range(_FOLDS):
        classifier = _fit(Counter({e: n for e, n in examples.items() if folds[e] != fold}))
        held_out = {(m.key, value): m for m, value in examples if folds[m, value] == fold}
        for (_, value), mention in held_out.items():
            guess, probability = classifier.guess(mention)
            if probability > 0.5:
                guesses.append((probability, guess == value))
    guesses.sort(reverse=True)
    threshold, right = 0.5, sum(is_right for _, is_right in guesses)
    # One mistake is forgiven: with few phrases, holding one out may hide its value altogether.
    while right + 1 < MIN_PRECISION * len(guesses):
        threshold, is_right = guesses.pop()
        right -= is_right
    return round(threshold, 4)


def _misleading(examples: _Examples, method: Method, rules: Rules) -> list[str]:
    """The words beside which a count was more often wrong than right."""
    blame: dict[str, Fraction] = defaultdict(Fraction)
    for kind in set(method.kinds).intersection(EMBEDDED_KINDS):
        for (mention, value), count in examples.items():
            if (reading := rules.read(mention.phrase, kind)) is not None:
                numerals = [mention.phrase[n.start : n.end] for n in rules.numerals(mention.phrase)]
                others = set(pieces(mention.phrase)).difference(*map(pieces, numerals))
                for word in others:
                    # The words of a phrase share the blame for it.
                    blame[word] += Fraction(count, len(others)) if reading != value else -count
    return sorted(word for word, share in blame.items() if share >= 1)
