"""Ports a Rasa project to German, and has Rasa itself validate the export and train on it.

    python benchmarks/bots.py BOT --rasa ENV/bin/rasa --machine de.csv [--t5 MODEL]

`de.csv` holds a machine's translations, under `source` and `target`. If it does not exist, it is
made with t5-small, converted for CTranslate2 in the folder MODEL. Rasa 3.6 needs Python 3.10.
"""

import argparse
import csv
import json
import os
import shutil
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

import yaml

from sluport.schemas.formats.corpus import read_turns

# Run by Rasa's own Python: its reader, its tokeniser, its test of spans, and its synonyms.
JUDGE = """
import json, sys, warnings
from rasa.nlu.extractors.entity_synonyms import EntitySynonymMapper
from rasa.nlu.tokenizers.whitespace_tokenizer import WhitespaceTokenizer
from rasa.shared.importers.utils import training_data_from_paths
from rasa.shared.data import get_data_files, is_nlu_file
from rasa.shared.utils.io import read_yaml_file

def judge(folder):
    pipeline = read_yaml_file(folder + "/config.yml")["pipeline"]
    own = [one for one in pipeline if "Tokenizer" in one["name"]]
    tokenizer = WhitespaceTokenizer(WhitespaceTokenizer.get_default_config() | own[0])
    with warnings.catch_warnings(record=True) as raised:
        warnings.simplefilter("always")
        data = training_data_from_paths(get_data_files(folder + "/data", is_nlu_file), "en")
        mapper = EntitySynonymMapper({}, None, None)
        mapper._persist = lambda: None
        mapper.train(data)
    entities, misaligned = [], 0
    for example in data.nlu_examples:
        tokens = tokenizer.tokenize(example, "text")
        for one in example.get("entities", []):
            starts, ends = [t.start for t in tokens], [t.end for t in tokens]
            misaligned += one["start"] not in starts or one["end"] not in ends
            words = example.get("text")[one["start"] : one["end"]]
            entities.append([one["entity"], mapper.synonyms.get(words.lower(), words).lower()])
    conflicts = sum("synonym" in str(warning.message) for warning in raised)
    return dict(examples=len(data.nlu_examples), intents=len(data.intents), entities=entities,
                misaligned=misaligned, conflicts=conflicts)

print(json.dumps([judge(folder) for folder in sys.argv[1:]]))
"""
# The bot's own pipeline needs spaCy's models and a Duckling server.
CONFIG = {
    "recipe": "default.v1",
    "language": "de",
    "pipeline": [
        {"name": "WhitespaceTokenizer"},
        {"name": "RegexFeaturizer"},
        {"name": "CountVectorsFeaturizer"},
        {"name": "DIETClassifier", "epochs": 1, "number_of_transformer_layers": 0},
        {"name": "EntitySynonymMapper"},
    ],
}


def translate(bot, model, path):
    import ctranslate2
    import tokenizers

    tokenizer = tokenizers.Tokenizer.from_pretrained("google-t5/t5-small")
    texts = list(dict.fromkeys(turn.text for turn in read_turns(bot)))
    asked = [tokenizer.encode(f"translate English to German: {text}").tokens for text in texts]
    results = ctranslate2.Translator(str(model), intra_threads=1).translate_batch(
        asked, max_batch_size=64, beam_size=1, max_decoding_length=80
    )
    with path.open("w", newline="", encoding="utf-8") as file:
        rows = csv.writer(file)
        rows.writerow(["source", "target"])
        for text, result in zip(texts, results, strict=True):
            rows.writerow(
                [text, tokenizer.decode([*map(tokenizer.token_to_id, result.hypotheses[0])])]
            )


def call(*command, cwd=None):
    settings = os.environ | {"RASA_TELEMETRY_ENABLED": "false"}
    words = [str(word) for word in command]
    return subprocess.run(words, cwd=cwd, env=settings, capture_output=True, text=True, check=False)


def port(bot, machine, folder):
    project, exported = folder / "project", folder / "de"
    commands = [
        ("init", project, "--train", bot, "--target", "de", "--machine", machine),
        ("run", project),
        ("export", project, exported, "--to", "rasa"),
    ]
    for command in commands:
        done = call("sluport", *command)
        if done.returncode:
            raise SystemExit(done.stderr)
    print(f"{len(commands)} commands; the export's notes:\n{done.stderr}")
    return exported


def validate(rasa, exported, folder):
    """Rasa 3 reads a domain of Rasa 2, such as rasa-demo's, only once it has migrated it."""
    domain = exported / "domain.yml"
    if str(yaml.safe_load(domain.read_bytes()).get("version")).startswith("2"):
        (folder / "old").mkdir()
        old, domain = shutil.copy(domain, folder / "old"), folder / "domain.yml"
        call(rasa, "data", "migrate", "-d", old, "--out", domain, cwd=folder).check_returncode()
        print("the domain is of Rasa 2, and was given to `rasa data migrate`")
    return call(rasa, "data", "validate", "-d", domain, cwd=exported)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for name in ("bot", "--rasa", "--machine", "--t5", "--keep"):
        parser.add_argument(name, type=lambda path: Path(path).absolute())
    given = parser.parse_args()
    if not given.machine.exists():
        translate(given.bot, given.t5, given.machine)
    with tempfile.TemporaryDirectory() as scratch:
        folder = given.keep or Path(scratch)
        exported = port(given.bot, given.machine, folder)
        judged = call(given.rasa.with_name("python"), "-c", JUDGE, given.bot, exported)
        source, german = json.loads(judged.stdout or "0") or judged.check_returncode()
        known = set(map(tuple, source["entities"]))
        for name, one in (("source", source), ("German", german)):
            entities = one.pop("entities")
            others = Counter(entity[0] for entity in entities if tuple(entity) not in known)
            print(name, one, f"{len(entities)} entities; with a new value: {dict(others)}")
        validated = validate(given.rasa, exported, folder)
        print("rasa data validate: exit", validated.returncode)
        print(validated.stderr[-3000:] * bool(validated.returncode), end="")
        (folder / "config.yml").write_text(json.dumps(CONFIG))
        trained = call(given.rasa, "train", "nlu", "-c", folder / "config.yml", cwd=exported)
        warned = trained.stderr.count("Misaligned entity")
        print(
            f"rasa train nlu: exit {trained.returncode}, {warned} warnings of misaligned entities"
        )
        return validated.returncode or trained.returncode or german["misaligned"]


if __name__ == "__main__":
    raise SystemExit(main())
