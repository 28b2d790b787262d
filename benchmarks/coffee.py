"""Spoken coffee orders in kitchen noise: how many `listen` understands, and how fast.

    git clone https://github.com/Picovoice/speech-to-intent-benchmark
    python benchmarks/coffee.py speech-to-intent-benchmark/data FOLDER

The model is trained on the benchmark's 432 written sentences, and kept in FOLDER/model. An order
is accepted if its intent and the value of each labelled slot are right. Each recording is heard
at one signal-to-noise ratio, going round from 6 to 24 dB. Settings were chosen on the recordings
whose names begin with 0 to 3.
"""

import argparse
import io
import json
import time
import zlib
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import soundfile

from sluport.engines.speech.audio import RATE, Samples
from sluport.pipelines import api
from sluport.schemas.defaults import DEFAULT_ACOUSTIC_MODEL

RATIOS = range(6, 25, 3)
FRAME = 2048


class Order(NamedTuple):
    name: str
    ratio: int
    audio: bytes
    label: dict[str, Any]


def loudest(samples: Samples) -> float:
    frames = samples[: len(samples) // FRAME * FRAME].reshape(-1, FRAME)
    return float(np.square(frames).sum(axis=1).max())


def mixed(speech: Samples, noise: Samples, ratio: int, seed: int) -> bytes:
    """The benchmark's rule: the ratio is that of the loudest frames, and the peak is a half."""
    start = np.random.default_rng([seed, ratio]).integers(len(noise) - len(speech))
    stretch = noise[start : start + len(speech)]
    both = speech + stretch * np.sqrt(loudest(speech) / loudest(stretch) / 10 ** (ratio / 10))
    soundfile.write(file := io.BytesIO(), both / (2 * abs(both).max()), RATE, format="WAV")
    return file.getvalue()


def orders(data: Path, names: str, shift: int = 0) -> Iterator[Order]:
    """The recordings whose names begin with one of `names`. A `shift` gives each another ratio."""
    labels = json.loads((data / "label/label.json").read_text())
    noise = soundfile.read(data / "noise/kitchen.wav")[0]
    for number, path in enumerate(sorted(data.glob(f"speech/clean/[{names}]*.wav")), shift):
        ratio, seed = RATIOS[number % len(RATIOS)], zlib.crc32(path.name.encode())
        audio = mixed(soundfile.read(path)[0], noise, ratio, seed)
        yield Order(path.name, ratio, audio, labels[path.name])


def is_accepted(answer: dict[str, Any], label: dict[str, Any]) -> bool:
    values = {concept["name"]: str(concept["value"]).strip() for concept in answer["concepts"]}
    return answer["intent"] == label["intent"] and all(
        values.get(slot) == value.strip() for slot, value in label["slots"].items()
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--names", default="456789ab", help="the first letters of the recordings")
    parser.add_argument("--limit", type=int, help="the most recordings to hear")
    parser.add_argument("--shift", type=int, default=0, help="0 to 6 give every ratio in turn")
    parser.add_argument("--acoustic-model", default=DEFAULT_ACOUSTIC_MODEL)
    given = parser.parse_args()
    model = given.folder / "model"
    if not model.exists():
        api.train([given.data / "dialogflow/barista_432.zip"], model)
    listener = api.load_listener(model, acoustic_model=given.acoustic_model)
    accepted, times = defaultdict(list), []
    for order in list(orders(given.data, given.names, given.shift))[: given.limit]:
        began = time.process_time()
        answer = listener.listen(order.audio)
        times.append(time.process_time() - began)
        accepted[order.ratio].append(is_accepted(answer, order.label))
        if not accepted[order.ratio][-1]:
            print(f"{order.name} at {order.ratio} dB: {answer['text']!r}, {order.label['slots']}")
    for ratio, results in sorted(accepted.items()):
        print(f"{ratio} dB: {sum(results)} of {len(results)}")
    mean = np.mean([np.mean(results) for results in accepted.values()])
    print(f"{mean:.1%} accepted, in {np.mean(times):.2f} CPU seconds an order")


if __name__ == "__main__":
    main()
