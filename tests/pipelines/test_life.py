"""Plays a project's life at random, beside a plain model of what people have translated."""

import csv
import os
import random
import unicodedata
from dataclasses import replace

import pytest

from sluport.engines.corpus.sections import join_sections
from sluport.pipelines import api
from sluport.pipelines.demo.corpus import generate
from sluport.pipelines.project.inputs import find_inputs
from sluport.pipelines.project.sections import read_returned
from sluport.schemas.formats.corpus import read_turns
from sluport.schemas.formats.inline import format_inline, parse_inline
from sluport.schemas.project import read_project
from sluport.schemas.storage.shards import stored_turns

PROJECT = """
[source]
language = "fr"
train = "train.csv"
[target]
language = "it"
sections = "sections/*"
[tagger]
network_epochs = 0
features = ["words"]
"""
SEEDS = int(os.environ.get("SLUPORT_LIVES", 1))


def said(text):
    return "".join(filter(str.isalnum, unicodedata.normalize("NFC", text).lower()))


def write_rows(path, rows, **dialect):
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), **dialect)
        writer.writeheader()
        writer.writerows(rows)


class Life:
    def __init__(self, folder, seed, has_ids):
        self.folder, self.random, self.has_ids = folder, random.Random(seed), has_ids
        self.spare = [pair.source for pair in generate("train", 200)]
        self.source, self.spare = self.spare[:90], self.spare[90:]
        self.offered, self.sent_ids, self.out, self.count = set(), set(), [], 0
        # In the order of the files: what a translator saw, and wrote or confirmed.
        self.work = []
        (folder / "sections").mkdir()
        (folder / "project.toml").write_text(PROJECT)
        self.save()

    def save(self):
        rows = [
            ({"id": turn.id} if self.has_ids else {})
            | {"text": format_inline(turn.text, turn.concepts), "intent": turn.intent}
            for turn in self.source
        ]
        write_rows(self.folder / "train.csv", rows)

    def fresh(self):
        self.count += 1
        return "".join(
            "aeiou"[int(digit) // 2] + "bdlmnprstv"[int(digit)] for digit in str(self.count)
        )

    def select(self, words=30):
        path = self.folder / f"{self.fresh()}.csv"
        api.select(self.folder, words, path)
        with path.open(encoding="utf-8-sig", newline="") as file:
            rows = list(csv.DictReader(file))
        texts = [said(parse_inline(row["source"])[0]) for row in rows]
        assert len(set(texts)) == len(texts)
        assert self.offered.isdisjoint(texts)
        self.offered.update(texts)
        self.sent_ids.update(row["id"] for row in rows)
        self.out.append(rows)

    def bring_back(self, acts=("translate", "translate", "confirm", "leave", "doubt")):
        if not self.out:
            return
        rows = self.out.pop(self.random.randrange(len(self.out)))
        for row in rows:
            act, seen = self.random.choice(acts), parse_inline(row["source"])[0]
            if act == "translate":
                row["target"] = f"{row['source']} {self.fresh()}"
            elif row["target"]:
                row["done"] = {"confirm": "X", "doubt": "da rivedere"}.get(act, "")
            if act == "translate" or row["done"] == "X":
                self.work.append((said(seen), said(parse_inline(row["target"])[0])))
        for mangle in self.random.sample(MANGLINGS, 3):
            rows = mangle(rows, self.random)
        write_rows(self.next_section(), rows, delimiter=self.random.choice(",;"))

    def bring_own(self):
        """A corpus in the new language, of turns that were never sent, named by id or by line."""
        rows = []
        for line, turn in self.random.sample(list(enumerate(self.source, 2)), 8):
            if said(turn.text) not in self.offered and turn.id not in self.sent_ids:
                text = f"{format_inline(turn.text, turn.concepts)} {self.fresh()}"
                rows.append({"id": turn.id if self.has_ids else f"train.csv:{line}", "text": text})
                self.offered.add(said(turn.text))
                self.work.append((said(turn.text), said(parse_inline(text)[0])))
        if rows:
            write_rows(self.next_section(), rows)
            self.select()

    def next_section(self):
        return self.folder / "sections" / f"week{len(os.listdir(self.folder / 'sections'))}.csv"

    def some(self):
        """Most often a turn that has been sent out, since a change matters most there."""
        sent = [at for at, turn in enumerate(self.source) if said(turn.text) in self.offered]
        return self.random.choice([*sent, self.random.randrange(len(self.source))])

    def insert(self):
        self.source.insert(self.random.choice([0, self.some()]), self.spare.pop())

    def delete(self):
        self.spare.append(self.source.pop(self.some()))

    def move(self):
        self.source.insert(self.random.randrange(len(self.source)), self.source.pop(self.some()))

    def reword(self):
        at = self.some()
        ending = self.random.choice([" !", f" {self.fresh()}", f" {self.fresh()}"])
        self.source[at] = replace(self.source[at], text=self.source[at].text + ending)

    def relabel(self):
        names = sorted({c.name for turn in self.source for c in turn.concepts})
        first, second = self.random.sample(names, 2)
        new = self.random.choice([{first: self.fresh()}, {first: second, second: first}])
        self.source = [
            replace(t, concepts=tuple(replace(c, name=new.get(c.name, c.name)) for c in t.concepts))
            for t in self.source
        ]
        at = self.some()
        self.source[at] = replace(self.source[at], intent=self.fresh())

    def run(self):
        outcome = api.run(self.folder, accept=True)
        source = {turn.id: turn for turn in read_turns(self.folder / "train.csv")}
        manual = [turn for turn in stored_turns(outcome.corpus) if turn.origin == "manual"]
        self.assert_right([(source[turn.id], turn) for turn in manual])

    def roll_back(self):
        if len(api.runs(self.folder)) > 1:
            api.rollback(self.folder, api.runs(self.folder)[0]["run"])

    def prune(self):
        api.prune(self.folder, keep=0)

    def assert_right(self, pairs):
        today = {said(turn.text) for turn in self.source}
        expected = {seen: target for seen, target in self.work if seen in today}
        assert {said(source.text): said(target.text) for source, target in pairs} == expected
        for source, target in pairs:
            assert target.intent == source.intent
            if said(target.text).startswith(said(source.text)) and target.tagged:
                assert [c.name for c in target.concepts] == [c.name for c in source.concepts]

    def check(self):
        project = read_project(self.folder)
        source = read_turns(self.folder / "train.csv")
        names = {concept.name for turn in source for concept in turn.concepts}
        sections = join_sections(read_returned(project, find_inputs(project)).rows, source, names)
        self.assert_right(sections.pairs)
        kept = sum(file.used + file.stale + file.superseded for file in sections.files)
        assert (kept, sections.rejects) == (len(self.work), [])


def without(column):
    def mangle(rows, _):
        is_needed = column in ("id", "source") and not {"id", "source"} <= rows[0].keys()
        return rows if is_needed else [{k: v for k, v in r.items() if k != column} for r in rows]

    return mangle


def retyped(change):
    return lambda rows, _: [
        {key: change(cell) if key in ("source", "target") else cell for key, cell in row.items()}
        for row in rows
    ]


def sorted_without_drafts(rows, chance):
    moved = zip(chance.sample(rows, len(rows)), rows, strict=True)
    return [row | {"draft": stays["draft"]} if "draft" in row else row for row, stays in moved]


MANGLINGS = [
    without("draft"),
    without("source"),
    without("id"),
    sorted_without_drafts,
    retyped(lambda cell: unicodedata.normalize("NFD", cell)),
    retyped(lambda cell: cell.replace("'", "’")),
    retyped(lambda cell: cell.replace(", ", ",\u00a0") + " "),
]
EDITS = ["insert", "delete", "move", "reword", "reword", "relabel"]


@pytest.mark.parametrize("has_ids", [True, pytest.param(False, marks=pytest.mark.slow)])
@pytest.mark.parametrize("seed", range(SEEDS))
def test_no_work_is_lost_misread_or_paid_for_twice(tmp_path, seed, has_ids):
    life = Life(tmp_path, seed, has_ids)
    life.select(260)
    life.bring_back(["translate"])
    life.run()
    steps = [*EDITS * 5, *["select"] * 5, *["bring_back"] * 8, "run", "run", "roll_back", "prune"]
    steps += ["bring_own"] * 3
    life.random.shuffle(steps)
    for step in [*steps, "run"]:
        getattr(life, step)()
        life.save()
        life.check()
