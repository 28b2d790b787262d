"""From transcribed frames to phones, trees and a network."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from sluport.engines.speech.phones.alignment import (
    Gaussians,
    Transcript,
    align,
    even_path,
    transcript_graph,
    whitening,
)
from sluport.engines.speech.phones.examples import Example, Script
from sluport.engines.speech.phones.hmm import Integers, Path, Scores, Topology, numbering
from sluport.engines.speech.phones.inventory import universal_set
from sluport.engines.speech.phones.lexicon import Pronunciations, pronunciations
from sluport.engines.speech.phones.network import Network, train_network
from sluport.engines.speech.phones.trees import Trees, grow_trees, untied
from sluport.engines.speech.words import spoken_words
from sluport.schemas.acoustic import Phone
from sluport.schemas.errors import UserError
from sluport.schemas.progress import tracked

# Each round aligns so many frames of the shortest examples, where an even start is least wrong.
_ROUNDS = (20_000,) * 5 + (40_000,) * 3 + (80_000,)
# Neighbouring frames say much the same, so their likelihoods count for less.
_GAUSSIAN_SCALE = 0.3
# An example that fits its text so many times worse than is usual has another text.
_WORST_FIT = 5.0
# By language.
Lexicons = dict[str, Pronunciations]


class Trained(NamedTuple):
    phones: tuple[Phone, ...]
    trees: Trees
    network: Network
    # The examples that fit their text.
    used: list[Example]


def lexicons(scripts: Iterable[Script]) -> Lexicons:
    texts = defaultdict(list)
    for script in scripts:
        texts[script.language].append(spoken_words(script.text))
    return {
        language: pronunciations(
            (word for words in turns for word in words),
            (pair for words in turns for pair in pairwise(words)),
            language,
        )
        for language, turns in texts.items()
    }


def merge_phones(
    scripts: Iterable[Script], known: Lexicons, overruled: Sequence[Phone] = ()
) -> tuple[Phone, ...]:
    counts, examples = Counter[tuple[str, str]](), {}
    words = Counter((one.language, word) for one in scripts for word in spoken_words(one.text))
    for (language, word), count in sorted(words.items(), key=lambda item: item[::-1]):
        for phone in known[language].get(word, [()])[0]:
            counts[language, phone] += count
            examples[language, phone] = word
    return universal_set(counts, examples, overruled)


def _transcripts(
    examples: Sequence[Example], known: Lexicons, phones: Sequence[Phone]
) -> dict[int, Transcript]:
    """By the number of each example that has words, all of which can be pronounced."""
    numbers, transcripts = numbering(phones), dict[int, Transcript]()
    for n, (language, text, *_) in enumerate(example.script for example in examples):
        ways = [known[language].get(word, []) for word in spoken_words(text)]
        numbered = [list(dict.fromkeys(numbers(language, way) for way in word)) for word in ways]
        if ways and all(ways):
            transcripts[n] = numbered
    return transcripts


def _joined(paths: Iterable[Path]) -> Path:
    phones, states, lefts, *_ = zip(*paths, strict=True)
    return Path(np.concatenate(phones), np.concatenate(states), np.concatenate(lefts), [])


def _labels(tying: Integers, path: Path) -> Integers:
    return tying[path.phones, path.lefts, path.states]


def _misfit(scores: Scores, labels: Integers) -> float:
    """How far below each frame's best state that of the transcript scores, on average."""
    return float(np.mean(scores.max(axis=1) - scores[np.arange(len(labels)), labels]))


def train(
    examples: Sequence[Example], overruled: Sequence[Phone], language_question: bool
) -> Trained:
    """Viterbi training of Gaussians from an even start gives the alignment. The trees are grown on
    it, and the network learns their leaves."""
    known = lexicons(scripts := {example.script for example in examples})
    phones = merge_phones(scripts, known, overruled)
    transcripts = _transcripts(examples, known, phones)
    sample = np.concatenate([one.frames[:: 1 + len(examples) // 300] for one in examples])
    mean, axes = whitening(sample.astype(np.float32))
    frames = {n: (examples[n].frames.astype(np.float32) - mean) @ axes for n in transcripts}
    topology, shortest = Topology(tying := untied(phones)), _shortest_first(examples, transcripts)
    graphs = {n: topology.expand(transcript_graph(t)) for n, t in transcripts.items()}
    ends = np.cumsum([len(frames[n]) for n in shortest])

    def stacked(paths: dict[int, Path]) -> tuple[Scores, Path]:
        if not paths:
            raise UserError("no recording fits its text", "check the table's columns")
        return np.concatenate([frames[n] for n in paths]), _joined(paths.values())

    def fit(aligned: Scores, path: Path) -> Gaussians:
        return Gaussians.fit(aligned, _labels(tying, path), tying.max() + 1)

    first = shortest[: np.searchsorted(ends, _ROUNDS[-1]) + 1]
    paths = {n: even_path(transcripts[n], *examples[n][2:], len(frames[n])) for n in first}
    for most in tracked((*_ROUNDS, ends[-1:].sum()), "aligning"):
        gaussians, chosen = fit(*stacked(paths)), shortest[: np.searchsorted(ends, most) + 1]
        found = (
            align(topology, graphs[n], _GAUSSIAN_SCALE * gaussians.scores(frames[n]))
            for n in chosen
        )
        paths = {n: path for n, path in zip(chosen, found, strict=True) if path}
    gaussians = fit(*stacked(paths))
    misfit = {n: _misfit(gaussians.scores(frames[n]), _labels(tying, paths[n])) for n in paths}
    usual = np.median(list(misfit.values()))
    paths = {n: path for n, path in paths.items() if misfit[n] <= _WORST_FIT * usual}
    aligned, path = stacked(paths)
    trees = grow_trees(phones, aligned @ fit(aligned, path).sphering, path, language_question)
    inputs = np.concatenate([examples[n].frames for n in paths])
    network = train_network(inputs, _labels(trees.tying, path), trees.tying.max() + 1)
    return Trained(phones, trees, network, [examples[n] for n in paths])


def _shortest_first(examples: Sequence[Example], usable: Iterable[int]) -> list[int]:
    """By rank within each language and voice, so that all of them are there from the start."""
    groups = defaultdict(list)
    for n in sorted(usable, key=lambda n: len(examples[n].frames)):
        script = examples[n].script
        groups[script.language, script.voice, bool(script.audio)].append(n)
    ranks = {n: rank / len(group) for group in groups.values() for rank, n in enumerate(group)}
    return sorted(ranks, key=lambda n: (ranks[n], n))
