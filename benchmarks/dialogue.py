"""Joint state accuracy on WOZ 2.0, in English, in Italian, and with turns that alternate.

WOZ has no spans, so they are derived here by alignment. Its English slots and values are the formal
language for both. The language of a turn is chosen by the models, never given.
"""

import argparse
import json
import re
import tempfile
from collections import Counter, defaultdict
from collections.abc import Collection
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

from corpora import data
from tables import markdown

from sluport.engines.text.tokens import tokenise, words
from sluport.engines.understanding.interpreter import Interpreter
from sluport.pipelines import api
from sluport.schemas.formats.corpus import write_turns
from sluport.schemas.settings.tagger import TaggerSettings
from sluport.schemas.turn import Concept, Turn, outer_first

SLOTS = ("food", "area", "price range")
INDIFFERENT = "dontcare"
# The training dialogues from here on are the development set.
DEVELOPMENT = 450
PROJECT = """
source = { language = "en", train = "en.jsonl" }
target = { language = "it", sections = "it.jsonl" }

[values.lists]
food = "food.csv"
area = "area.csv"
"price range" = "price range.csv"

[frames]
closed = ["food", "area", "price range"]
roles = [{ concept = "food", slot = "second choice", position = 2 }]

[frames.context]
answers = ["whichever"]
accept = ["go on"]
"""
# The intent only says whether a turn has concepts, and a tagger would trust it too far.
FEATURES = [name for name in TaggerSettings().features if name != "intent"]

Run = tuple[str, ...]


class Place(NamedTuple):
    """Where a run stands, and the stem on each side."""

    start: int
    end: int
    before: str
    after: str


class Exchange(NamedTuple):
    texts: dict[str, str]
    # By language, the words of the values that the turn gives.
    spellings: dict[str, list[str]]
    asked: list[str]
    offered: dict[str, str]
    said: dict[str, str]
    state: dict[str, str]

    def spelling(self, value: str, language: str) -> str:
        english, own = self.spellings["en"], self.spellings[language]
        return own[english.index(value)] if len(own) == len(english) else value


def dialogues(split: str) -> list[list[Exchange]]:
    english, italian = (
        [json.loads(line)["dialogue"] for line in (data() / f"woz/{code}.{split}.jsonl").open("rb")]
        for code in ("en", "it")
    )
    return [list(map(_exchange, *both)) for both in zip(english, italian, strict=True)]


def _exchange(en: dict[str, Any], it: dict[str, Any]) -> Exchange:
    def informed(pairs: Any) -> dict[str, str]:
        return {slot: value for slot, value in pairs if slot in SLOTS}

    acts = en["system_acts"]
    return Exchange(
        {"en": en["transcript"], "it": it["transcript"]},
        {code: [value for _, value in t["turn_label"]] for code, t in (("en", en), ("it", it))},
        [act for act in acts if act in SLOTS],
        informed(act for act in acts if isinstance(act, list)),
        informed(en["turn_label"]),
        informed(pair for belief in en["belief_state"] for pair in belief["slots"]),
    )


def _stem(word: str) -> str:
    return word[:-1] if len(word) > 4 else word


def _runs(text: str, language: str) -> dict[Run, Place]:
    """Each run of up to three stems, and where it last stands."""
    tokens = tokenise(text, language)
    stems = ["", *(_stem(token.word) for token in tokens), ""]
    return {
        tuple(stems[at + 1 : end + 1]): Place(
            tokens[at].start, tokens[end - 1].end, f"{stems[at]} _", f"_ {stems[end + 1]}"
        )
        for size in (1, 2, 3)
        for at, end in enumerate(range(size, len(tokens) + 1))
        if all(any(map(str.isalpha, token.word)) for token in tokens[at:end])
    }


def _is_form(run: Run, name: list[str]) -> bool:
    """`eritre` of `eritreo`, or `moderatel` of `moderate`."""
    return len(run) == len(name) and all(
        stem == _stem(of) or (len(of) > 4 and stem.startswith(of[: max(5, len(of) - 2)]))
        for stem, of in zip(run, name, strict=True)
    )


def _first_clause(runs: dict[Run, Place], text: str) -> Run | None:
    """The run that is all of the text before its first pause, if it is that short."""
    clause = re.split("[,.!?]", text)[0].rstrip()
    return next((run for run, place in runs.items() if place[:2] == (0, len(clause))), None)


class Aligner:
    """Finds the words that give each value, from how runs of words and labels go together."""

    def __init__(self, exchanges: list[Exchange], language: str) -> None:
        self.language, self.cores = language, Counter()
        # By value: the spellings that any label gives it.
        self.names = defaultdict(set)
        for exchange in exchanges:
            for value in set(exchange.said.values()) - {INDIFFERENT}:
                self.names[value] |= {value, exchange.spelling(value, language)}
        turns = [(_runs(each.texts[language], language), each.said) for each in exchanges]
        self.totals = Counter(run for runs, _ in turns for run in runs)
        self.counts = Counter(
            (r, v) for runs, said in turns for r in runs for v in {*said.values()}
        )
        # The words that give a value on their own.
        self.sure = {
            (run, value)
            for (run, value), count in self.counts.items()
            if len(run) == 1 and count > 2 and self.precision(run, value) > 0.65
        }
        self.neighbours, self.value_words = Counter(), {run for run, _ in self.sure}
        beside = defaultdict(Counter)
        for runs, said in turns:
            slots = {}
            for slot, value in said.items():
                sure = (run for run in runs if (run, value) in self.sure)
                if giver := self.own(runs, value) or next(sure, None):
                    slots[giver] = slot if value != INDIFFERENT else None
                    for side in runs[giver][2:]:
                        beside[(side.strip("_ "),), slot][value] += 1
                    # That explains the value, so "price" gets no credit for it.
                    self.counts.subtract((r, value) for r in runs if (r, value) not in self.sure)
            for run, place in runs.items():
                for slot in {None, slots.get(run)} if len(run) == 1 else ():
                    self.neighbours.update([(place.before, slot), (place.after, slot)])

        # Words beside which a slot mostly has one value, as in "moderately priced".
        self.companions = {
            (run, slot)
            for (run, slot), values in beside.items()
            if values.total() > max(10, 0.25 * self.totals[run])
            and max(values.values()) > 0.7 * values.total()
        }

    def precision(self, run: Run, value: str) -> float:
        return self.counts[run, value] / (self.totals[run] + 1)

    def usual(self, side: str, slot: str) -> float:
        """How often a word with this neighbour is a value of the slot."""
        return self.neighbours[side, slot] / (self.neighbours[side, None] + 2)

    def own(self, runs: Collection[Run], value: str) -> Run | None:
        """The longest run that spells the value."""
        names = [words(name, self.language) for name in self.names[value]]
        forms = (run for run in runs for name in names if _is_form(run, name))
        return max(forms, key=len, default=None)

    def best(self, runs: dict[Run, Place], slot: str, value: str) -> Run | None:
        """The run that predicts the value best, above all where the slot's values often stand."""

        def merit(run: Run) -> float:
            usual = max(self.usual(runs[run].before, slot), self.usual(runs[run].after, slot))
            # A word that was seen once predicts its turn's value by luck.
            surely = self.counts[run, value] / (self.totals[run] + 2)
            return surely + 0.6 * usual - 0.15 * (len(run) - 1)

        sure = [run for run in runs if (run, value) in self.sure]
        likely = sure or [run for run in runs if self.precision(run, value) >= 0.3]
        best = max(likely, key=merit, default=None)
        return best if best and merit(best) > 0.4 else None

    def names_slot(self, runs: Collection[Run], slot: str) -> bool:
        """Whether a word says which slot is meant, as "price" does."""
        topics = (run[0] for run in runs if len(run) == 1 and self.totals[run] > 20)
        return any(self.usual(f"{topic} _", slot) > 0.15 for topic in topics)

    def turn(self, number: int, exchange: Exchange) -> Turn:
        """A turn with a value that has no words teaches only its intent."""
        text, concepts, tagged = exchange.texts[self.language], [], True
        free = _runs(text, self.language)

        def take(name: str, start: int, end: int, value: str) -> None:
            concepts.append(Concept(name, start, end, value))
            for other, place in list(free.items()):
                if place.start < end and start < place.end:
                    del free[other]

        # The labels leave out a value that is said again.
        unspelt = {}
        for slot, value in (exchange.state | exchange.said).items():
            if run := self.own(free, value):
                take(slot, *free[run][:2], value)
            elif slot in exchange.said and exchange.offered.get(slot) != value:
                unspelt[slot] = value
        for slot, value in unspelt.items():
            run = self.best(free, slot, value)
            if run := run or (_first_clause(free, text) if slot in exchange.asked else None):
                is_generic = value == INDIFFERENT and not self.names_slot(free, slot)
                take("whichever" if is_generic else slot, *free[run][:2], value)
            else:
                tagged = False
        # A companion is part of a span, and so is another value's word: "north American".
        self.cores.update((c.name, c.value, text[c.start : c.end].lower()) for c in concepts)
        for _ in range(2):
            for concept, run in product(list(concepts), list(free)):
                belongs = run in self.value_words or (run, concept.name) in self.companions
                if belongs and concept in concepts and run in free and concept.value != INDIFFERENT:
                    start, end, _, _ = free[run]
                    if 1 in (start - concept.end, concept.start - end):
                        concepts.remove(concept)
                        whole = min(start, concept.start), max(end, concept.end)
                        take(concept.name, *whole, concept.value)
        # A user who names nothing goes on with what was offered.
        intent = "inform" if concepts or unspelt else "go on"
        found = outer_first(concepts) if tagged else ()
        return Turn(str(number), self.language, text, found, intent, tagged=tagged)


def train(training: list[list[Exchange]], folder: Path, language: str) -> Path:
    """The lists hold the values of the training labels, their Italian names, and usual spans."""
    exchanges = [exchange for dialogue in training for exchange in dialogue]
    aligner = Aligner(exchanges, language)
    turns = [
        aligner.turn(*each) for each in enumerate(exchanges) if each[1].texts[language].strip()
    ]
    spans = Counter((c.name, c.value, t.words_of(c).lower()) for t in turns for c in t.concepts)
    entries = {entry for entry, count in spans.items() if count > 1}
    entries |= {(s, v, e.spelling(v, language)) for e in exchanges for s, v in e.said.items()}
    entries |= {(s, v, name) for s, v, name in aligner.cores if aligner.cores[s, v, name] > 1}
    # A name of two values is listed under the one that it gave more often.
    usual = {(s, name): v for s, v, name in sorted(entries, key=lambda each: (spans[each], each))}
    for slot in SLOTS:
        rows = sorted(f"{v},{n}\n" for (s, n), v in usual.items() if s == slot and v != INDIFFERENT)
        (folder / f"{slot}.csv").write_text("".join(["value,synonym\n", *rows]))
    (folder / "project.toml").write_text(f"{PROJECT}\n[tagger]\nfeatures = {FEATURES}\n")
    write_turns(turns, corpus := folder / f"{language}.jsonl")
    api.train(corpus, folder / language, language, project=folder)
    return folder / language


def track(
    interpreter: Interpreter, tests: list[list[Exchange]], orders: list[str], questions: bool = True
) -> dict[str, Any]:
    """Each order, such as "en it", gives the languages of a dialogue's turns, over and over."""
    states, languages = [], []
    for order in map(str.split, orders):
        for dialogue in tests:
            state = {}
            for index, turn in enumerate(dialogue):
                language = order[index % len(order)]
                system = {"asked": turn.asked, "offered": turn.offered} if questions else {}
                state = interpreter.tag(turn.texts[language], state=state, **system)["state"]
                states.append(all(state["slots"].get(s) == turn.state.get(s) for s in SLOTS))
                languages.append(state["language"] == language)
    return {
        "turns": len(states),
        "joint_state_accuracy": 100 * sum(states) / len(states),
        "right_language": 100 * sum(languages) / len(languages),
    }


def measure(develop: bool = False) -> list[dict[str, Any]]:
    training = dialogues("train")
    tests = training[DEVELOPMENT:] if develop else dialogues("validate")
    with tempfile.TemporaryDirectory() as folder:
        training = training[:DEVELOPMENT] if develop else training
        interpreter = api.load(*(train(training, Path(folder), code) for code in ("en", "it")))
        conditions = {
            "English": (["en"], True),
            "Italian": (["it"], True),
            "alternating, from either": (["en it", "it en"], True),
            "English, not told the system's questions": (["en"], False),
        }
        return [
            {"dialogues": label, **track(interpreter, tests, *condition)}
            for label, condition in conditions.items()
        ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--develop", action="store_true", help="score the last training dialogues")
    print(markdown(measure(parser.parse_args().develop)))
