"""Times `sluport tag` beside a bare loop of feature extraction and CRFsuite, in CPU seconds.

Both are trained on the standard section, so both have its labels. The bare loop splits at spaces,
has the Polish paper's features, and finds no intents, offsets or values.

With `--names`, it times training instead, with few concept names and with many.
"""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import pycrfsuite
from bio import to_bio
from corpora import STANDARD_SECTION, massive, recombined

from sluport.engines.text.tokens import tokenise_turn
from sluport.pipelines import api
from sluport.schemas.formats.corpus import read_turns, write_turns
from sluport.schemas.turn import Turn


def features(words: Sequence[str]) -> list[list[str]]:
    padded = ["<s>", *words, "</s>"]
    return [
        [
            *(f"w{offset}={padded[at + offset]}" for offset in (-1, 0, 1)),
            f"before={padded[at - 1]} {word}",
            f"after={word} {padded[at + 1]}",
            *(f"p{length}={word[:length]}" for length in range(1, 5)),
            *(f"s{length}={word[-length:]}" for length in range(1, 5)),
            f"capital={word[0].isupper()}",
        ]
        for at, word in enumerate(words, 1)
    ]


def sluport_seconds(*arguments: str, **options: Any) -> float:
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    command = [Path(sys.executable).with_name("sluport"), *arguments]
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True, **options)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def measure(
    turns: int = 100_000, given_model: str | None = None, natural: bool = False
) -> list[dict[str, Any]]:
    section = read_turns(massive("it-IT", "train"))[:STANDARD_SECTION]
    said = (t for split in ("train", "dev", "test") for t in read_turns(massive("it-IT", split)))
    chosen = islice(cycle(said), turns) if natural else recombined("it-IT", turns)
    texts = [turn.text for turn in chosen]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        trainer = pycrfsuite.Trainer("pa", {"max_iterations": 8}, verbose=False)
        for turn in section:
            tokens = tokenise_turn(turn)
            trainer.append(
                features([token.word for token in tokens]), to_bio(tokens, turn.concepts)
            )
        trainer.train(str(folder / "bare"))
        bare = pycrfsuite.Tagger()
        bare.open(str(folder / "bare"))
        start = time.process_time()
        for text in texts:
            bare.tag(features(text.split()))
        loop = time.process_time() - start

        model = given_model or str(folder / "model")
        if not given_model:
            write_turns(section, folder / "section.jsonl")
            api.train(folder / "section.jsonl", model, "it")
        (folder / "texts").write_text("\n".join(texts), encoding="utf-8")
        with (folder / "texts").open() as lines:
            ours = sluport_seconds("tag", model, stdin=lines)

        loaded = api.load(model)
        # Taking turns, so that neither way alone pays for words that are not yet in the caches.
        # This thread's clock leaves out BLAS's idle threads, which the command turns off.
        seconds = [0.0, 0.0]
        for number, at in enumerate(range(0, 20_000, 1_000)):
            part, start = texts[at % turns :][:1_000], time.thread_time()
            list(map(loaded.tag, part) if number % 2 else loaded.tag_many(part))
            seconds[number % 2] += (time.thread_time() - start) / len(part) / 10 * turns
        batch, each = seconds
    return [
        {"what": "the bare loop", "cpu_seconds": loop, "ratio": 1.0},
        {"what": "sluport tag", "cpu_seconds": ours, "ratio": ours / loop},
        {"what": "in batches, from Python", "cpu_seconds": batch, "ratio": batch / loop},
        {"what": "a turn at a time, from Python", "cpu_seconds": each, "ratio": each / loop},
    ]


def measure_names(counts: Sequence[int] = (13, 500), size: int = 600) -> list[dict[str, Any]]:
    """`sluport train` on the same turns, whose phrases are dealt out among so many names."""
    turns = [turn for turn in read_turns(massive("it-IT", "train")) if turn.concepts][::12][:size]
    phrases = sorted({turn.words_of(concept) for turn in turns for concept in turn.concepts})

    def renamed(turn: Turn, names: int) -> Turn:
        numbers = (phrases.index(turn.words_of(concept)) % names for concept in turn.concepts)
        concepts = (replace(c, name=f"c{n}") for c, n in zip(turn.concepts, numbers, strict=True))
        return replace(turn, concepts=tuple(concepts))

    rows = []
    for names in counts:
        with tempfile.TemporaryDirectory() as scratch:
            write_turns((renamed(turn, names) for turn in turns), corpus := f"{scratch}/it.jsonl")
            seconds = sluport_seconds("train", corpus, "--output", f"{scratch}/model")
        rows.append({"names": min(names, len(phrases)), "cpu_seconds": seconds})
    return rows


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=100_000)
    parser.add_argument("--model", help="an Italian model to time, such as the standard run's")
    parser.add_argument("--names", action="store_true", help="time training instead")
    parser.add_argument("--natural", action="store_true", help="MASSIVE's own turns, repeated")
    options = parser.parse_args()
    for row in (
        measure_names() if options.names else measure(options.turns, options.model, options.natural)
    ):
        print(json.dumps(row))
