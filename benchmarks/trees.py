"""Exact match of MTOP trees: in English, in French on human trees, and in French ported.

There is no training split here, so the models learn from `test` and are scored on `dev`.
"""

import tempfile
from pathlib import Path
from typing import Any

from corpora import data
from tables import markdown

from sluport.pipelines import api
from sluport.schemas.formats.corpus import read_turns, write_turns
from sluport.schemas.formats.trees import to_tree
from sluport.schemas.turn import depths

PROJECT = """
source = { language = "en", train = "en.jsonl" }
target = { language = "fr", sections = "quarter.jsonl" }
"""


def score(label: str, model: Path, language: str) -> dict[str, Any]:
    turns = read_turns(data() / "mtop" / f"{language}.dev.jsonl", language)
    parsed = api.load(model, scope_threshold=0).tag_turns(turns)
    matches = [to_tree(turn) == to_tree(ours) for turn, ours in zip(turns, parsed, strict=True)]
    nested = [match for match, t in zip(matches, turns, strict=True) if any(depths(t.concepts))]
    return {
        "parser": label,
        "trees": len(matches),
        "exact_match": 100 * sum(matches) / len(matches),
        "nested_trees": len(nested),
        "exact_match_of_nested": 100 * sum(nested) / len(nested),
    }


def measure() -> list[dict[str, Any]]:
    en, fr = (read_turns(data() / "mtop" / f"{code}.test.jsonl", code) for code in ("en", "fr"))
    corpora = {
        "en": ("English", en),
        "fr": ("French, all human trees", fr),
        "quarter": ("French, a quarter of them alone", fr[::4]),
    }
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for name, (label, turns) in corpora.items():
            write_turns(turns, folder / f"{name}.jsonl")
            api.train(folder / f"{name}.jsonl", folder / name)
            rows.append(score(label, folder / name, turns[0].language))
        (folder / "project.toml").write_text(PROJECT)
        api.run(folder)
        return [*rows, score("French, ported with that quarter", folder, "fr")]


if __name__ == "__main__":
    print(markdown(measure()))
