"""Turns that are not understood: out-of-scope requests, other languages, and calibration.

`clinc` trains on CLINC150 with no out-of-scope turn; `--encoder` makes that the neural tagger.
`small` does the same with ten turns an intent. The others take the standard run, with its French
model: `languages` and `calibration` measure it, and `fit` gives the weights that stand in the code.
Text in the languages that MASSIVE lacks here comes from Debian's apertium-eng-spa, apertium-eng-cat
and apertium-es-pt, and from the message catalogues under /usr/share/locale.
"""

import argparse
import gettext
import random
import re
import subprocess
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from corpora import data, massive
from tables import markdown

from sluport.engines.metrics.concepts import concept_statistics
from sluport.engines.tagging.ensemble import Ensemble
from sluport.engines.tagging.storage import load_model
from sluport.engines.understanding.foreign import Evidence
from sluport.engines.understanding.interpreter import Interpreter
from sluport.pipelines import api
from sluport.schemas.formats.corpus import read_turns, write_turns
from sluport.schemas.storage.model_files import find_all_models
from sluport.schemas.turn import Turn

Row = dict[str, Any]
LOCALES = {"it": "it-IT", "fr": "fr-FR", "en": "en-US", "pl": "pl-PL", "ja": "ja-JP"}
APERTIUM = {"es": ["eng-spa"], "ca": ["eng-cat"], "pt": ["eng-spa", "es-pt"]}
CATALOGUES = ("gtk30", "glib20", "PackageKit", "apt", "appstream", "systemd", "coreutils")
# Of each other language.
TURNS = 1_000
# The share of a bot's turns that `fit` takes to be foreign.
FOREIGN = 0.15


def percent(flags: Iterable[bool]) -> float:
    return 100 * float(np.mean(list(flags)))


def expected_error(pairs: Sequence[tuple[float, bool]]) -> Row:
    """Expected calibration error, over ten bins of equal width."""
    chances, right = np.array(pairs, float).T
    gaps = np.bincount(np.minimum(chances * 10, 9).astype(int), chances - right)
    row = {"answers": len(pairs), "mean_confidence": 100 * chances.mean()}
    return row | {"right": 100 * right.mean(), "ece": 100 * np.abs(gaps).sum() / len(pairs)}


def refusals(model: Interpreter, tests: list[Turn], outside: list[str]) -> Row:
    answers = model.tag_many([turn.text for turn in tests], confidence=True)
    pairs = list(zip(answers, tests, strict=True))
    ranked = [(a["intent_ranking"][0], turn) for a, turn in pairs if a["intent_ranking"]]
    return {
        "in_scope_accuracy": percent(a["intent"] == turn.intent for a, turn in pairs),
        "in_scope_refused": percent(answer["out_of_scope"] for answer in answers),
        "out_of_scope_recall": percent(a["out_of_scope"] for a in model.tag_many(outside)),
        "ece": expected_error([(r["confidence"], r["name"] == t.intent) for r, t in ranked])["ece"],
    }


def trained(turns: list[Turn], folder: Path, settings: str = "") -> Interpreter:
    write_turns(turns, folder / "en.jsonl")
    project = 'source = { language = "en", train = "en.jsonl" }\n'
    project += 'target = { language = "it", sections = "it.jsonl" }\n'
    (folder / "project.toml").write_text(project + settings)
    api.train(folder / "en.jsonl", folder / "model", "en", project=folder, force=True)
    return api.load(folder / "model")


def _clinc() -> tuple[list[Turn], list[Turn], list[str]]:
    train, dev = (read_turns(data() / f"clinc/{split}.jsonl", "en") for split in ("train", "dev"))
    return train, dev, (data() / "clinc/out_of_scope.dev.txt").read_text().splitlines()


def clinc(encoder: str | None = None, neural: Sequence[str] = ()) -> list[Row]:
    train, dev, outside = _clinc()
    lines = ['[tagger]\nengine = "neural"\n[tagger.neural]', f'encoder = "{encoder}"', *neural]
    with tempfile.TemporaryDirectory() as folder:
        model = trained(train, Path(folder), "\n".join(lines) if encoder else "")
        return [{"tagger": encoder or "default", **refusals(model, dev, outside)}]


def small(bots: int = 3) -> list[Row]:
    """The mean over several bots of each size, with intents and turns drawn at random."""
    (train, dev, outside), chance, rows = _clinc(), random.Random(0), []
    for size in (3, 10, 30):
        scores = []
        for _ in range(bots):
            intents = chance.sample(sorted({turn.intent for turn in train}), size)
            groups = ([turn for turn in train if turn.intent == each] for each in intents)
            with tempfile.TemporaryDirectory() as folder:
                model = trained([t for g in groups for t in chance.sample(g, 10)], Path(folder))
                scores.append(refusals(model, [t for t in dev if t.intent in intents], outside))
        rows.append({"intents": size} | {k: np.mean([s[k] for s in scores]) for k in scores[0]})
    return rows


def messages(language: str) -> list[str]:
    """Those that are plain sentences, in lower case like MASSIVE's."""
    found = set()
    for domain in CATALOGUES:
        catalogue = gettext.translation(domain, "/usr/share/locale", [language], fallback=True)
        found.update(t.lower().strip(" .?!…") for t in getattr(catalogue, "_catalog", {}).values())
    plain = sorted(t for t in found if re.fullmatch(r"[^\W\d_]+([ '’-][^\W\d_]+){0,9}", t))
    return random.Random(0).sample(plain, len(plain))


def other_languages(split: str) -> Iterator[tuple[str, str, list[str]]]:
    """Each language, where its text is from, and the text."""
    texts = {code: read_turns(massive(locale, split)) for code, locale in LOCALES.items()}
    for code, turns in texts.items():
        yield code, "MASSIVE", [turn.text for turn in (turns if code == "it" else turns[:TURNS])]
    for code, modes in APERTIUM.items():
        lines = "".join(f"{turn.text} .\n" for turn in texts["en"][:TURNS])
        for mode in modes:
            done = subprocess.run(
                ["apertium", "-u", mode], input=lines, capture_output=True, text=True, check=True
            )
            lines = done.stdout
        yield code, "Apertium", [line.lower().strip(" .") for line in lines.splitlines()]
    for code in ("es", "pt", "ca", "ro", "de", "nl"):
        yield code, "catalogues", messages(code)[split == "test" :: 2][:TURNS]


def alone(run: str, language: str) -> Interpreter:
    return Interpreter([files for files in find_all_models([run]) if files.language == language])


def languages(run: str, split: str) -> list[Row]:
    """Turns of four words or more; all of Italian's, whose scores are those the caller gets."""
    model, rows = alone(run, "it"), []
    for code, origin, texts in other_languages(split):
        long = [text for text in texts if len(text.split()) > 3 or code in ("it", "ja")]
        answers = model.tag_many(long)
        row = {"language": code, "from": origin, "turns": len(long)}
        row["refused"] = percent(answer["out_of_scope"] for answer in answers)
        rows.append(row | {"as_foreign": percent(answer["language"] is None for answer in answers)})
    tests = read_turns(massive("it-IT", split))
    scores = concept_statistics(tests, model.tag_turns(tests)).scores()
    return [*rows, {"language": "it", "cer": scores.cer, "f1": scores.f1}]


def _concepts(answers: Iterable[Iterable[tuple[Any, ...]]], tests: list[Turn]) -> list[Any]:
    """From (name, start, end, confidence) of each answer: the confidences, and which are right."""
    return [
        (confidence, any((c.name, c.start, c.end) == tuple(span) for c in turn.concepts))
        for found, turn in zip(answers, tests, strict=True)
        for *span, confidence in found
        if confidence is not None
    ]


def calibration(run: str, split: str) -> list[Row]:
    both, rows, chosen = api.load(run), [], []
    for code in both.languages:
        tests = read_turns(massive(LOCALES[code], split))
        answers = alone(run, code).tag_many([turn.text for turn in tests], confidence=True)
        pairs = [(a, turn) for a, turn in zip(answers, tests, strict=True) if a["intent"]]
        intents = [(a["intent_confidence"], a["intent"] == turn.intent) for a, turn in pairs]
        keys = ("name", "start", "end", "confidence")
        spans = ([[c[key] for key in keys] for c in answer["concepts"]] for answer in answers)
        rows.append({"of": f"intents, {code}", **expected_error(intents)})
        rows.append({"of": f"concepts, {code}", **expected_error(_concepts(spans, tests))})
    for code, _, texts in other_languages(split):
        for answer in both.tag_many(
            texts[: TURNS if code in both.languages else 30], confidence=True
        ):
            chances = answer["languages"] | {None: 1 - sum(answer["languages"].values())}
            best = max(chances, key=chances.get)
            chosen.append((chances[best], best == (code if code in both.languages else None)))
    return [*rows, {"of": "languages: it, fr or neither", **expected_error(chosen)}]


def fit(run: str, others: Sequence[str]) -> list[Row]:
    """On dev. `others` are more runs with an Italian model, such as the demo's."""
    from sklearn.linear_model import LogisticRegression

    texts, rows, labels, weights = list(other_languages("dev")), [], [], []
    foreign = sum(len(lines) for code, _, lines in texts if code != "it")
    for interpreter in (alone(each, "it") for each in (run, *others)):
        model, judge = interpreter.models["it"], interpreter.scope.other_languages
        for code, _, lines in texts:
            share = (1 - FOREIGN) / len(lines) if code == "it" else 3 * FOREIGN / foreign
            lines = lines if code == "it" else lines[::3]
            for text, tagging in zip(lines, model.tagger.tag(lines), strict=True):
                if evidence := judge.evidence(model, text, tagging):
                    rows.append(evidence)
                    labels.append(code != "it")
                    weights.append(10_000 * share)
    machine = LogisticRegression(fit_intercept=False).fit(rows, labels, weights)
    found = [{"weights": str(Evidence(*machine.coef_[0].round(2).tolist()))}]

    rows, labels = [], []
    for files in find_all_models([run]):
        stored, tests = load_model(files.local("tagger")), massive(LOCALES[files.language], "dev")
        tests, columns = read_turns(tests), []
        # Each of these gives one raw probability, flattened so that rounding loses nothing.
        for raw in [(0.25, 0.0, 0.0), (0.0, 0.25, 0.0)]:
            constants = replace(stored.constants, concept_calibration=raw)
            tagged = Ensemble(replace(stored, constants=constants)).tag(
                [t.text for t in tests], True
            )
            spans = ([(c.name, c.start, c.end, c.confidence) for c in t.concepts] for t in tagged)
            chances, right = np.array(_concepts(spans, tests)).T
            columns.append(4 * np.log(chances / (1 - chances)))
        rows += zip(*columns, strict=True)
        labels += right.tolist()
    machine = LogisticRegression().fit(rows, labels)
    fitted = np.append(machine.coef_[0], machine.intercept_).round(2).tolist()
    return [*found, {"weights": f"concept_calibration = {tuple(fitted)}"}]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=["clinc", "small", "languages", "calibration", "fit"])
    parser.add_argument("runs", nargs="*", help="the standard project, and for `fit` any others")
    parser.add_argument("--split", choices=["dev", "test"], default="test")
    parser.add_argument("--encoder")
    parser.add_argument("--neural", nargs="*", default=[], help="settings, such as epochs=3")
    given = parser.parse_args()
    if not given.runs and given.table not in ("clinc", "small"):
        parser.error("name the standard project, once it has run with `[source] model = true`")
    tables = {
        "clinc": lambda: clinc(given.encoder, given.neural),
        "small": small,
        "languages": lambda: languages(given.runs[0], given.split),
        "calibration": lambda: calibration(given.runs[0], given.split),
        "fit": lambda: fit(given.runs[0], given.runs[1:]),
    }
    print(markdown(tables[given.table]()))
