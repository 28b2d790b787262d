"""Scores whole runs that have outside translations or a dictionary, with and without paid words.

`--t5` is a file of ids and texts: t5-small's French for MASSIVE's English training turns, which
`benchmarks/t5.py` writes. `--freedict` is Debian's French to Italian dictionary. The `apertium`
port needs that program with its French to Spanish and Spanish to Italian pairs.
"""

import argparse
import json
import random
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

from corpora import data, massive

from sluport.pipelines import api
from sluport.schemas.formats.corpus import read_turns
from sluport.schemas.results import PORTED

FREEDICT = "/usr/share/dictd/freedict-fra-ita.dict.dz"
# For each port on MASSIVE: its locales, and the words that are paid for.
MASSIVE = {
    "t5": ("en-US", "fr-FR", 0),
    "t5+paid": ("en-US", "fr-FR", 3100),
    # The words of the first 1,656 turns.
    "t5+more": ("en-US", "fr-FR", 11_516),
    **dict.fromkeys(("none", "freedict", "apertium", "shuffled"), ("fr-FR", "it-IT", 3084)),
}
DANISH = ("danish", "danish+paid")


def write_project(
    folder: Path, source: dict[str, Any], target: dict[str, Any], seed: int, *tagger: str
) -> None:
    lines = []
    for name, table in (("source", source), ("target", target | {"sections": "sections/*"})):
        lines += [f"[{name}]", *(f"{key} = {json.dumps(str(v))}" for key, v in table.items())]
    (folder / "sections").mkdir(exist_ok=True)
    (folder / "project.toml").write_text("\n".join([*lines, "[tagger]", f"seed = {seed}", *tagger]))


def write_rows(path: Path, ids: Sequence[str], texts: Sequence[str]) -> Path:
    rows = (json.dumps({"id": id, "text": text}) for id, text in zip(ids, texts, strict=True))
    path.write_text("\n".join(rows))
    return path


def lines_of(path: Path, ids: set[str]) -> bytes:
    lines = path.read_bytes().splitlines(keepends=True)
    return b"".join(line for line in lines if json.loads(line)["id"] in ids)


def outside_keys(port: str, folder: Path, options: argparse.Namespace) -> dict[str, Any]:
    if port not in ("apertium", "shuffled"):
        known = {"freedict": {"glossary": options.freedict}, "none": {}}
        return known.get(port, {"machine": options.t5})
    turns = read_turns(massive("fr-FR", "train"))
    text = "".join(f"{turn.text}\n\n" for turn in turns)
    for pair in ("fr-es", "spa-ita"):
        command = ["apertium", "-u", pair]
        text = subprocess.run(
            command, input=text, capture_output=True, text=True, check=True
        ).stdout
    texts = [line.strip() for line in text.split("\n\n")[: len(turns)]]
    if port == "shuffled":
        random.Random(0).shuffle(texts)
    return {"machine": write_rows(folder / "machine.jsonl", [turn.id for turn in turns], texts)}


def scores_of(folder: Path) -> tuple[float, ...]:
    results = api.run(folder, accept=True).results
    scores = results.conditions[PORTED].scores
    return results.counts.manual_words, scores.cer, scores.f1, scores.intent_accuracy


def on_massive(port: str, folder: Path, options: argparse.Namespace) -> Iterator[tuple[float, ...]]:
    """MASSIVE's translations stand in for the translators. One section serves all the seeds."""
    original, locale, words = MASSIVE[port]
    source = {"language": original[:2], "train": massive(original, "train")}
    target = {"language": locale[:2], "test": massive(locale, options.split)}
    target |= outside_keys(port, folder, options)
    write_project(folder, source, target, options.seeds[0])
    if words:
        if port in options.run_first:
            api.run(folder)
        api.select(folder, words, request := folder / "request.jsonl")
        wanted = {json.loads(line)["id"] for line in request.read_bytes().splitlines()}
        (folder / "sections/1.jsonl").write_bytes(lines_of(massive(locale, "train"), wanted))
    for seed in options.seeds:
        write_project(folder, source, target, seed, *options.tagger)
        yield scores_of(folder)


def on_danish(port: str, folder: Path, seeds: Sequence[int]) -> Iterator[tuple[float, ...]]:
    """Scored on people's 300 turns: on all, or on each half after paying for the other.

    The English of the scored turns is left out of the source.
    """
    english, human = (data() / "danish" / name for name in ("en.train.jsonl", "da.human.jsonl"))
    ids, everything = (
        [t.id for t in read_turns(human, "da")],
        {t.id for t in read_turns(english, "en")},
    )
    found = []
    for at, scored in enumerate([ids] if port == "danish" else [ids[::2], ids[1::2]]):
        (own := folder / str(at)).mkdir()
        (own / "en.jsonl").write_bytes(lines_of(english, everything - set(scored)))
        (own / "test.jsonl").write_bytes(lines_of(human, set(scored)))
        target = {"language": "da", "test": "test.jsonl"}
        target["machine"] = str(human.with_name("da.machine.jsonl"))
        found.append([])
        for seed in seeds:
            write_project(own, {"language": "en", "train": "en.jsonl"}, target, seed)
            if paid := set(ids) - set(scored):
                (own / "sections/1.jsonl").write_bytes(lines_of(human, paid))
            found[-1].append(scores_of(own))
    for halves in zip(*found, strict=True):
        yield tuple(map(fmean, zip(*halves, strict=True)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--ports", nargs="+", choices=[*MASSIVE, *DANISH], default=[*MASSIVE, *DANISH]
    )
    parser.add_argument("--split", choices=["dev", "test"], default="dev")
    parser.add_argument("--seeds", nargs="+", type=int, default=[0])
    parser.add_argument("--t5", type=lambda path: Path(path).resolve(), default="t5.jsonl")
    parser.add_argument("--freedict", type=lambda path: Path(path).resolve(), default=FREEDICT)
    parser.add_argument(
        "--run-first", nargs="*", default=[], metavar="PORT", help="run these before `select`"
    )
    parser.add_argument("--tagger", nargs="+", default=[], metavar="KEY=VALUE", help="on MASSIVE")
    options = parser.parse_args()
    print("| port | seed | paid words | CER | F1 | intent accuracy |\n|---|---|---|---|---|---|")
    for port in options.ports:
        with tempfile.TemporaryDirectory() as name:
            rows = (
                on_danish(port, Path(name), options.seeds)
                if port in DANISH
                else on_massive(port, Path(name), options)
            )
            for seed, (words, *scores) in zip(options.seeds, rows, strict=True):
                figures = " | ".join(f"{score:.1f}" for score in scores)
                print(f"| {port} | {seed} | {words:,.0f} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
