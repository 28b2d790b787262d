"""Spoken coffee orders in kitchen noise: how many `listen` understands, and how fast.

    git clone https://github.com/Picovoice/speech-to-intent-benchmark
    python benchmarks/coffee.py speech-to-intent-benchmark/data FOLDER

The model is trained on the benchmark's 432 written sentences, and kept in FOLDER/model. An order
is accepted if its intent and the value of each labelled slot are right. Each recording is heard
at one signal-to-noise ratio, going round from 6 to 24 dB. Settings were chosen on the recordings
whose names begin with 0 to 3.

With --stream the audio arrives as at /listen/stream, and the delay is from the end of speech in
the clean recording to the answer, if each CPU second takes a second. With --faster-whisper, that
library hears each order too, and its transcript is spelt and tagged by the same model. Its folder:

    ct2-transformers-converter --model openai/whisper-small --quantization int8 \\
        --copy_files tokenizer.json --output_dir whisper-small-int8
"""

import argparse
import io
import json
import time
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import soundfile

from sluport.engines.speech.activity import Detector
from sluport.engines.speech.audio import RATE, Samples, decode_audio
from sluport.engines.speech.listener import Listener
from sluport.engines.speech.streaming import Stream
from sluport.engines.understanding.utterance import Utterance
from sluport.pipelines import api
from sluport.schemas.defaults import DEFAULT_ACOUSTIC_MODEL

RATIOS = range(6, 25, 3)
FRAME, CHUNK = 2048, 512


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


def streamed(listener: Listener, audio: bytes) -> tuple[dict[str, Any], float]:
    """The final answer, and how many seconds into the recording it was first given."""
    samples, stream = soundfile.read(io.BytesIO(audio), dtype="int16")[0], Stream()
    whole, heard = None, Utterance("")
    for end in range(CHUNK, len(samples) + 2 * CHUNK, CHUNK):
        stream.feed(samples[end - CHUNK : end].tobytes())
        if end >= len(samples) + CHUNK:
            stream.close()
        if stream.may_be_whole:
            whole = stream.take()
        if stream.is_over:
            began, heard = time.process_time(), listener.transcribe(whole)
            if heard.text:
                break
            stream.resume()
    answer = listener.rescorer.interpreter.tag(heard.text, language=heard.language)
    return answer, len(whole) / RATE + time.process_time() - began


def end_of_speech(path: Path) -> float:
    speech = Detector().probabilities(decode_audio(path.read_bytes())) > 0.5
    return (np.flatnonzero(speech)[-1] + 1) * CHUNK / RATE


def faster_whisper(folder: str, listener: Listener) -> Callable[[bytes], dict[str, Any]]:
    from faster_whisper import WhisperModel

    model = WhisperModel(folder, device="cpu", compute_type="int8")

    def listen(audio: bytes) -> dict[str, Any]:
        segments, _ = model.transcribe(decode_audio(audio), language="en", beam_size=5)
        return listener.rescorer.tag(["".join(segment.text for segment in segments)])

    return listen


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
    parser.add_argument("--stream", action="store_true")
    parser.add_argument("--faster-whisper", metavar="FOLDER")
    given = parser.parse_args()
    model = given.folder / "model"
    if not model.exists():
        api.train([given.data / "dialogflow/barista_432.zip"], model)
    listener = api.load_listener(model, acoustic_model=given.acoustic_model)
    listener.rescorer.interpreter.prepare()
    systems, delays = {"sluport": listener.listen}, []
    if given.faster_whisper:
        systems["faster-whisper"] = faster_whisper(given.faster_whisper, listener)
    accepted, times = {name: defaultdict(list) for name in systems}, defaultdict(list)
    for order in islice(orders(given.data, given.names, given.shift), given.limit):
        for name, listen in systems.items():
            began = time.process_time()
            if is_streamed := given.stream and name == "sluport":
                answer, answered = streamed(listener, order.audio)
            else:
                answer = listen(order.audio)
            times[name].append(time.process_time() - began)
            if is_streamed:
                delays.append(answered - end_of_speech(given.data / "speech/clean" / order.name))
            accepted[name][order.ratio].append(is_right := is_accepted(answer, order.label))
            if not is_right:
                slots = list(order.label["slots"].values())
                print(f"{name}, {order.name}, {order.ratio} dB: {answer['text']!r}, {slots}")
    for name, by_ratio in accepted.items():
        for ratio, results in sorted(by_ratio.items()):
            print(f"{name}, {ratio} dB: {sum(results)} of {len(results)}")
        mean = np.mean([np.mean(results) for results in by_ratio.values()])
        print(f"{name}: {mean:.1%} accepted, in {np.mean(times[name]):.2f} CPU seconds an order")
    if delays:
        print(
            "delay: median {:.2f} s, 90% within {:.2f} s".format(*np.percentile(delays, [50, 90]))
        )


if __name__ == "__main__":
    main()
