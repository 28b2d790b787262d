"""Scores the default tagger, self-training on logs, the neural tagger and its distilled student.

A port is run once, and its corpus then trains each tagger. `--work` keeps the runs, the teacher
and all the taggers, so that another split, seed or row costs only what is new.

logs      French to Italian: the first 6,000 turns with the standard section. The logs are the
          Italian text of the other 5,514.
standard  The standard benchmark.
"""

import argparse
import json
import pickle
import sys
import time
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cached_property
from math import exp
from pathlib import Path
from statistics import fmean

from corpora import STANDARD_SECTION, massive
from sacrebleu import corpus_bleu

from sluport.engines.corpus.sampling import filled
from sluport.engines.metrics.concepts import concept_statistics
from sluport.engines.speech.language_model import LanguageModel
from sluport.engines.speech.words import spoken_words
from sluport.engines.tagging.protocol import find_engine
from sluport.engines.tagging.sampling import SourceSample, TurnSample
from sluport.engines.tagging.tagger import load_tagger
from sluport.engines.tagging.training import train_from_samples
from sluport.engines.translation.registry import load_translator, load_word_table
from sluport.pipelines import api
from sluport.pipelines.stages.logs import log_lines
from sluport.pipelines.stages.sections import manual_ids
from sluport.schemas.formats.corpus import read_turns
from sluport.schemas.progress import listening
from sluport.schemas.settings.decoder import DecoderSettings
from sluport.schemas.settings.tagger import TaggerSettings
from sluport.schemas.storage.shards import stored_turns

PORTED_TURNS = 6_000
LOCALES = {"logs": ("fr-FR", "it-IT"), "standard": ("fr-FR", "it-IT")}
ENCODERS = {
    "minilm": {
        "encoder": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
        "learning_rate": 2e-4,
        "epochs": 2,
    },
    "xlmr": {},
}
ROWS = ("crf", "crf+logs", "neural", "distilled", "distilled+logs")


def write_project(folder: Path, port: str, with_logs: bool) -> None:
    source, target = LOCALES[port]
    originals, lines = (
        massive(each, "train").read_text().splitlines(True) for each in LOCALES[port]
    )
    (folder / "sections").mkdir(parents=True, exist_ok=True)
    (folder / "train.jsonl").write_text(
        "".join(originals[: PORTED_TURNS if port == "logs" else None])
    )
    (folder / "logs.txt").write_text("\n".join(json.loads(x)["utt"] for x in lines[PORTED_TURNS:]))
    (folder / "project.toml").write_text(
        f'[source]\nlanguage = "{source[:2]}"\ntrain = "train.jsonl"\n'
        f'[target]\nlanguage = "{target[:2]}"\nsections = "sections/*"\n'
        f'dev = "{massive(target, "dev")}"\ntest = "{massive(target, "test")}"\n'
        + 'text = "logs.txt"\n'
        * with_logs
    )
    (folder / "sections/1.jsonl").write_text("".join(lines[:STANDARD_SECTION]))


@dataclass
class Port:
    """A project's run, and the taggers of its corpus."""

    name: str
    with_logs: bool
    options: argparse.Namespace

    @cached_property
    def stages(self) -> dict:
        folder = self.options.work / (self.name + "+logs" * self.with_logs)
        if not (stored := folder / "stages.pickle").exists():
            if not (folder / "sections/1.jsonl").exists():
                write_project(folder, self.name, self.with_logs)
            outcome = api.run(folder)
            stages = {
                role: outcome.store.stage_of(outcome.run, role) for role in outcome.run.stages
            }
            stored.write_bytes(pickle.dumps(stages))
        return pickle.loads(stored.read_bytes())

    def samples(self, settings: TaggerSettings) -> tuple[TurnSample, SourceSample]:
        corpus = self.stages.get("training corpus", self.stages["ported corpus"])
        source = SourceSample(settings, manual_ids(self.stages["manual turns"], tagged_only=True))
        filled(source, stored_turns(self.stages["source.train"].folder))
        return filled(TurnSample(settings), stored_turns(corpus.folder)), source

    def tagger(self, engine: str, seed: int, logs: "Port | None" = None) -> Path:
        """There is one neural teacher, whose labels serve the students of every seed."""
        if (engine, seed, bool(logs)) == ("crf", 0, self.with_logs):
            return Path(self.stages["tagger"].folder)
        name = engine if engine == "crf" else f"{engine}-{self.options.encoder}"
        folder = Path(self.stages["source.train"].root).parent / f"{name}{'+logs' * bool(logs)}"
        if (folder / str(seed) / "tagger.json").exists():
            return folder / str(seed)
        neural = ENCODERS[self.options.encoder] | {"threads": self.options.threads}
        maker = find_engine(engine)
        settings = maker.locate(TaggerSettings(engine=engine, neural=neural, seed=seed), ".")
        (corpus, source), taught = self.samples(settings), None
        if first := maker.teacher(settings, bool(logs)):
            of_seed = seed if engine == "crf" else 0
            if not (stored := folder / f"teaching-{of_seed}.pickle").exists():
                teacher = self.tagger(first.engine, of_seed)
                lines = log_lines(logs.stages["logs"]) if logs else []
                taught = maker.teach(
                    teacher, corpus.turns(), source.sample.turns(), lines, settings
                )
                folder.mkdir(exist_ok=True)
                stored.write_bytes(pickle.dumps(taught))
            taught = pickle.loads(stored.read_bytes())
        words = load_word_table(self.stages["translator"].folder)
        train_from_samples(corpus, folder / str(seed), settings, source, {}, words, taught=taught)
        return folder / str(seed)


def figures(folder: Path, test: Path) -> str:
    tagger, turns = load_tagger(folder), read_turns(test)
    began = time.process_time()
    found = tagger.tag([turn.text for turn in turns])
    speed = len(turns) / (time.process_time() - began)
    tagged = [
        replace(t, concepts=x.concepts, intent=x.intent) for t, x in zip(turns, found, strict=True)
    ]
    scores = concept_statistics(turns, tagged).scores()
    size = sum(path.stat().st_size for path in folder.iterdir()) / 1e6
    accuracy = f"{scores.cer:.1f} | {scores.f1:.1f} | {scores.intent_accuracy:.1f}"
    return f"{accuracy} | {speed:,.0f} | {size:.0f}"


def language_models(port: Port, split: str) -> str:
    """The translator's BLEU, and the perplexity of the speech model, which spells unknown words."""
    originals, turns = (read_turns(massive(locale, split)) for locale in LOCALES[port.name])
    folder = Path(port.stages["translator"].folder)
    with closing(load_translator(folder, DecoderSettings())) as translator:
        texts = [turn.text for turn in translator.translate(originals)]
    bleu = corpus_bleu(texts, [[turn.text for turn in turns]]).score
    model = LanguageModel(Path(port.stages["language models"].folder))
    logs = [score for turn in turns for score in model.word_scores(spoken_words(turn.text))]
    return f"BLEU {bleu:.1f}, speech perplexity {exp(-fmean(logs)):.1f}"


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--work", type=lambda path: Path(path).resolve(), required=True)
    parser.add_argument("--port", choices=LOCALES, default="logs")
    parser.add_argument("--rows", nargs="*", choices=ROWS, default=ROWS)
    parser.add_argument("--encoder", choices=ENCODERS, default="minilm")
    parser.add_argument("--threads", type=int, help="for the encoder; by default, one a core")
    parser.add_argument("--split", choices=["dev", "test"], default="dev")
    parser.add_argument("--seeds", nargs="+", type=int, default=[0])
    parser.add_argument("--language-models", action="store_true", help="score those as well")
    options = parser.parse_args()
    plain, logged = (Port(options.port, with_logs, options) for with_logs in (False, True))
    for port in (plain, logged) if options.language_models else ():
        print("with logs:" if port.with_logs else "without:", language_models(port, options.split))
    print("| tagger | seed | CER | F1 | intent accuracy | turns a CPU second | MB |")
    print("|---|---|---|---|---|---|---|")
    for seed in options.seeds:
        for row in options.rows:
            engine, _, logs = row.partition("+")
            if (logs and options.port != "logs") or (engine == "neural" and seed):
                continue
            # The default tagger's corpus is ported with the logs too; the teacher's is shared.
            port = logged if row == "crf+logs" else plain
            with listening(lambda message: print(message, file=sys.stderr)):
                folder = port.tagger(engine, seed, logged if logs else None)
            test = massive(LOCALES[options.port][1], options.split)
            print(f"| {row} | {seed} | {figures(folder, test)} |", flush=True)


if __name__ == "__main__":
    main()
