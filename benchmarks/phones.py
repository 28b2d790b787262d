"""Table 2 of Ward et al. (1998) on Asterisk's prompts: word errors with one recogniser a language,
with one set of phones for all, and with the language question and the penalty as well.

    python benchmarks/phones.py FOLDER   # needs Debian's asterisk-core-sounds-{en,fr,it} and -wav

The held-out prompts are in neither the speech nor the text that is trained on, and no speech is
synthesised. FOLDER keeps the recognisers, which share their frames.
"""

import argparse
import io
import os
import re
import shutil
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import soundfile
from num2words import num2words
from speech import prompts
from tables import markdown

from sluport.engines.metrics.alignment import mismatches
from sluport.engines.speech.audio import RATE, decode_audio
from sluport.engines.speech.listener import Listener, load_acoustic_model
from sluport.engines.speech.phones.frames import FrontEnd
from sluport.engines.speech.rescoring import Rescorer
from sluport.engines.speech.words import spoken_words
from sluport.pipelines import api
from sluport.schemas.formats.corpus import write_turns
from sluport.schemas.speech import Weights
from sluport.schemas.turn import Concept, Turn

LANGUAGES = ("en", "fr", "it")
HELD_OUT = {"test": slice(100), "dev": slice(100, 140)}
JOINED = 40
# A recording, and its words.
Clip = tuple[bytes, list[str]]


def in_words(turn: Turn) -> Turn:
    """With its numbers spelt out, so that "2" and "two" are one word in every language."""
    text, numbers = "", []
    for index, part in enumerate(re.split(r"(\d+)", turn.text)):
        if index % 2:
            part, text = num2words(int(part), lang=turn.language), text.rstrip() + " " * bool(text)
            numbers.append(Concept("number", len(text), len(text) + len(part)))
        elif index and part[:1].isalpha():
            text += " "
        text += part
    return replace(turn, text=text, concepts=tuple(numbers))


def prepare(folder: Path, language: str, split: str) -> list[Turn]:
    """Trains the language's model, writes its table of recordings, and gives the held-out turns."""
    turns = prompts(language)
    sentences = [turn for turn in turns if len(turn.text.split()) >= 3]
    if not (folder / language).exists():
        held = sentences[: HELD_OUT["dev"].stop]
        write_turns([in_words(t) for t in turns if t not in held], folder / f"{language}.jsonl")
        api.train([folder / f"{language}.jsonl"], folder / language)
    return list(map(in_words, sentences[HELD_OUT[split]]))


def train(folder: Path, languages: Sequence[str], asks: bool) -> Path:
    output = folder / "-".join(["phones", *languages, *["asked"] * asks])
    if not (output / "recogniser.json").exists():
        for frames in folder.glob("phones-*/stages/examples-*"):
            if not (shared := output / "stages" / frames.name).exists():
                shutil.copytree(frames, shared, copy_function=os.link)
        tables = [folder / f"{language}.jsonl" for language in languages]
        models = [folder / language for language in languages]
        print(api.train_speech(models, output, tables, synthesised=0, language_question=asks))
    return output


def clip(*turns: Turn) -> Clip:
    """Several prompts run on, with only the pauses that they were recorded with."""
    sounds = [decode_audio(Path(turn.extra["audio"]).read_bytes()) for turn in turns]
    soundfile.write(file := io.BytesIO(), np.concatenate(sounds), RATE, format="WAV")
    return file.getvalue(), [word for turn in turns for word in spoken_words(turn.text)]


def joined(held: dict[str, list[Turn]], languages: Sequence[str]) -> list[Clip]:
    """A short prompt in each language, in turning order."""
    short = ([t for t in held[one] if len(t.text.split()) <= 12] for one in languages)
    rows = list(zip(*short, strict=False))[:JOINED]
    return [clip(*row[(n := number % len(row)) :], *row[:n]) for number, row in enumerate(rows)]


def hear_each_clip_once() -> None:
    """All the recognisers have the same encoder, which is most of their work."""
    encode, known = FrontEnd.frames, {}

    def frames(front_end: FrontEnd, samples: np.ndarray) -> np.ndarray:
        if (key := hash(samples.tobytes())) not in known:
            known[key] = encode(front_end, samples)
        return known[key]

    FrontEnd.frames = frames


def errors(listener: Listener, clips: Sequence[Clip]) -> np.ndarray:
    """For each clip, its errors and its words."""
    heard = (
        " ".join(piece[0].text for piece in listener.hear(audio) if piece) for audio, _ in clips
    )
    pairs = zip(clips, heard, strict=True)
    return np.array(
        [(len(mismatches(words, spoken_words(h))), len(words)) for (_, words), h in pairs]
    )


def rate(counts: np.ndarray, alone: np.ndarray | None = None) -> str:
    """With its change from `alone`, and that change's 95% interval over resampled clips."""
    text = f"{100 * counts[:, 0].sum() / counts[:, 1].sum():.1f}"
    if alone is None:
        return text
    rows = np.random.default_rng(0).integers(len(counts), size=(2000, len(counts)))
    low, high = np.quantile(counts[rows, 0].sum(1) / alone[rows, 0].sum(1) - 1, (0.025, 0.975))
    return f"{text}, {counts[:, 0].sum() / alone[:, 0].sum() - 1:+.0%} ({low:+.0%} to {high:+.0%})"


def measure(folder: Path, split: str) -> list[dict[str, str]]:
    held = {language: prepare(folder, language, split) for language in LANGUAGES}
    clips = {language: list(map(clip, turns)) for language, turns in held.items()}
    train(folder, LANGUAGES, True)
    load = cache(load_acoustic_model)

    def listener(languages: Sequence[str], asks: bool) -> Listener:
        interpreter = api.load(*(folder / language for language in languages))
        weights = Weights() if asks else Weights(switch_penalty=0)
        return Listener(Rescorer(interpreter, weights), load(str(train(folder, languages, asks))))

    alone = {one: errors(listener([one], False), clips[one]) for one in LANGUAGES}
    rows = [{"recogniser": "one a language", **{one: rate(alone[one]) for one in LANGUAGES}}]
    for languages in (LANGUAGES[:2], LANGUAGES):
        for name, asks in (("universal phone set", False), ("language question, penalty", True)):
            both = listener(languages, asks)
            row = {one: rate(errors(both, clips[one]), alone[one]) for one in languages}
            row["joined"] = rate(errors(both, joined(held, languages)))
            rows.append({"recogniser": f"{', '.join(languages)}: {name}", **row})
    return [dict.fromkeys(["recogniser", *LANGUAGES, "joined"], "") | row for row in rows]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--split", choices=HELD_OUT, default="test")
    given = parser.parse_args()
    given.folder.mkdir(parents=True, exist_ok=True)
    hear_each_clip_once()
    print(markdown(measure(given.folder.resolve(), given.split)))
