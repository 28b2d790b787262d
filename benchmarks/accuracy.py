"""Scores whole runs on MASSIVE: CER, F1 and intent accuracy, with and without the ported turns.

A `standard` section is the first 1,656 translations. A `selected` one costs as many source words,
and holds the turns that `sluport select` asks for, in one round or several. A `stripped` one is
the standard one without its tags and intents.
"""

import argparse
import json
import tempfile
from collections.abc import Iterator
from itertools import product
from pathlib import Path

from corpora import STANDARD_SECTION, massive, standard_project

from sluport.pipelines import api
from sluport.schemas.formats.corpus import read_turns
from sluport.schemas.turn import count_words

LOCALES = {"en": "en-US", "fr": "fr-FR", "it": "it-IT", "ja": "ja-JP", "pl": "pl-PL"}


def translate_selected(project: Path, source: str, target: str, rounds: int) -> None:
    """Replaces the project's section; MASSIVE's translations stand in for the translators."""
    standard = read_turns(massive(source, "train"))[:STANDARD_SECTION]
    words = sum(count_words(turn.text) for turn in standard)
    sections, request = project.parent / "sections", project.parent / "request.jsonl"
    (sections / "1.jsonl").unlink()
    lines = massive(target, "train").read_bytes().splitlines(keepends=True)
    for done in range(rounds):
        if done:
            api.run(project, accept=True)
        words -= api.select(project, words // (rounds - done), request)["words"]
        wanted = {json.loads(line)["id"] for line in request.read_bytes().splitlines()}
        chosen = (line for line in lines if json.loads(line)["id"] in wanted)
        (sections / f"{done + 1}.jsonl").write_bytes(b"".join(chosen))


def strip(section: Path) -> None:
    plain = (json.dumps({"id": turn.id, "text": turn.text}) for turn in read_turns(section))
    section.write_text("\n".join(plain))


def rows(pair: str, section: str, seed: int, options: argparse.Namespace) -> Iterator[str]:
    source, target = (LOCALES[language] for language in pair.split("-"))
    settings = "\n".join(["[tagger]", f"seed = {seed}", *options.tagger])
    with tempfile.TemporaryDirectory() as folder:
        project = standard_project(Path(folder), source, target, options.split, settings=settings)
        if section == "selected":
            translate_selected(project, source, target, options.rounds)
        elif section == "stripped":
            strip(project.parent / "sections" / "1.jsonl")
        results = api.run(project, accept=True).results
    for name, condition in results.ordered_conditions():
        scores = condition.scores
        figures = (f"{figure:.1f}" for figure in (scores.cer, scores.f1, scores.intent_accuracy))
        yield f"| {' | '.join((pair, section, str(seed), name, *figures))} |"


def main() -> None:
    pairs = [
        f"{source}-{target}" for source, target in product(LOCALES, LOCALES) if source != target
    ]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", nargs="+", choices=pairs, default=["fr-it"], metavar="fr-it")
    parser.add_argument("--split", choices=["dev", "test"], default="dev")
    kinds = ["standard", "selected", "stripped"]
    parser.add_argument("--sections", nargs="+", choices=kinds, default=["standard"])
    parser.add_argument("--rounds", type=int, default=1, help="of selecting and translating")
    parser.add_argument("--seeds", nargs="+", type=int, default=[0])
    parser.add_argument("--tagger", nargs="+", default=[], metavar="KEY=VALUE", help="settings")
    options = parser.parse_args()
    print("| pair | section | seed | condition | CER | F1 | intent accuracy |")
    print("|---|---|---|---|---|---|---|")
    for pair, section, seed in product(options.pairs, options.sections, options.seeds):
        print(*rows(pair, section, seed, options), sep="\n", flush=True)


if __name__ == "__main__":
    main()
