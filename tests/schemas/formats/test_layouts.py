"""Other tools' layouts are read or refused, and never taken as untagged."""

import json

import pytest

from sluport.schemas.errors import UserError
from sluport.schemas.formats.corpus import read_turns, write_turns
from sluport.schemas.turn import Turn

TEXT = "un vol pour Le Havre"
BIO = ["O", "O", "O", "B-city", "I-city"]
ROWS = list(enumerate(zip(TEXT.split(), BIO, strict=True), 1))


def line(**fields):
    return json.dumps({"text": TEXT, "intent": "fly"} | fields)


READ = {
    "doccano.jsonl": line(label=[[12, 20, "city"]], Comments=[]),
    "relations.jsonl": line(
        entities=[{"id": 1, "label": "city", "start_offset": 12, "end_offset": 20}], relations=[]
    ),
    "doccano.csv": f'text,label\n{TEXT},"[[12, 20, ""city""]]"\n',
    "atis.tsv": f"id\tutterance\tslot_labels\tintent\n1\t{TEXT}\t{' '.join(BIO)}\tfly\n",
    "last.tsv": f"intent\tUtterance\tSlot Labels\nfly\t{TEXT}\t{' '.join(BIO)}\n" + "\n" * 2,
    "frame.csv": f'text;tags\n{TEXT};"{BIO}"\n',
    "tokens.jsonl": json.dumps(
        {"tokens": TEXT.split(), "chunk_tags": ["B-NP"] * 5, "ner_tags": BIO}
    ),
    "unnamed.jsonl": line(y=" ".join(BIO)),
    "outer.conll": "#\tsource\t[2020]\n" + "".join(f"{n}\t{w}\t{x}\tO\n" for n, (w, x) in ROWS),
    "columns.iob": "".join(f"{n}\t{w}\t{x}\t-\t{'-' if x == 'O' else 'a'}\n" for n, (w, x) in ROWS),
    "2003.conll": "".join(f"{word} NN B-NP {label}\n" for _, (word, label) in ROWS),
    "inline.yaml": "type: intent\nname: fly\nutterances:\n  - un vol pour [city:place](Le Havre)\n",
    "filled.yml": (
        "# Flights\n---\ntype: entity\nname: place\nvalues:\n  - [Le Havre, LH]\n---\n"
        "name: fly\ntype: intent\nslots:\n  - {name: city, entity: place}\n"
        "utterances:\n  - un vol pour [city]\n"
    ),
}


def turns_of(tmp_path, name, content):
    (tmp_path / name).write_text(content)
    return read_turns(tmp_path / name)


def found(turn):
    return [(concept.name, turn.words_of(concept)) for concept in turn.concepts]


@pytest.mark.parametrize("name", READ)
def test_a_layout_is_read(tmp_path, name):
    [turn] = turns_of(tmp_path, name, READ[name])
    assert (turn.text, found(turn), turn.tagged) == (TEXT, [("city", "Le Havre")], True)


def test_further_columns_of_labels_are_nested_concepts(tmp_path):
    rows = "1\tFC\tB-ORG\tO\n2\tKöln\tI-ORG\tB-LOC\n3\tsiegt\tO\tO\n\n1\tBonn\tB-LOC\tO\n"
    first, second = turns_of(tmp_path, "a.conll", rows)
    assert found(first) == [("ORG", "FC Köln"), ("LOC", "Köln")]
    assert (found(second), second.intent) == ([("LOC", "Bonn")], None)


@pytest.mark.parametrize("start", [5, 7])
def test_offsets_may_count_as_a_browser_does_where_the_words_show_it(tmp_path, start):
    region = {"start": start, "end": start + 5, "text": "Lille", "labels": ["city"]}
    task = {"data": {"text": "🙂🙂 à Lille 🙂"}, "annotations": [{"result": [{"value": region}]}]}
    [turn] = turns_of(tmp_path, "a.json", json.dumps([task]))
    assert found(turn) == [("city", "Lille")]


def test_a_synonym_in_snips_gives_its_value(tmp_path):
    [turn] = turns_of(tmp_path, "a.yml", READ["filled.yml"].replace("[city]", "[city](lh)"))
    assert [concept.value for concept in turn.concepts] == ["Le Havre"]


def test_a_snips_document_of_no_known_type_is_not_passed_over(tmp_path):
    with pytest.raises(UserError, match=r"a\.yml:8: this is not an intent"):
        turns_of(tmp_path, "a.yml", READ["filled.yml"].replace("type: intent", "type: Intent"))


MARKED = [
    "pour [Le Havre](city)",
    'pour [Le Havre]{"entity": "city"}',
    "pour [city : Le Havre]",
    "pour [city:place](Le Havre)",
    "pour <city>Le Havre</city>",
    "pour {Le Havre|city}",
    "pour {@city=Le Havre}",
    "pour {city}",
    "pour/O Lille/B-city",
]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        *((line(text=text), "marks a concept") for text in MARKED),
        (line(slots={"city": "Le Havre"}), "'slots' holds concepts"),
        (line(slots="12:20:city"), "'slots' holds concepts"),
        (line(gold={"items": [{"begin": 12, "length": 8}]}), "'gold' holds concepts"),
        (json.dumps({"label": [[0, 2, "city"]]}), "has no text"),
        (line(tags=[0, 0, 0, 1, 2]), "are numbers"),
        (line(slot_labels="O O B-city"), "5 tokens and 3 labels"),
    ],
)
def test_any_other_form_is_refused(tmp_path, row, cause):
    with pytest.raises(UserError, match=rf"a\.jsonl:1: .*{cause}"):
        turns_of(tmp_path, "a.jsonl", row)


@pytest.mark.parametrize(
    "fields",
    [
        {"label": "E-mail", "tags": ["web", "new"], "room": "B-12", "slots": {}},
        {"text": "see [this](https://example.org) for <3 {10} [ok]"},
        {"slots": "three a day", "tagged": False},
    ],
)
def test_a_row_with_an_intent_alone_is_untagged(tmp_path, fields):
    [turn] = turns_of(tmp_path, "a.jsonl", line(**fields))
    assert (turn.intent, turn.concepts, turn.tagged) == ("fly", (), False)


@pytest.mark.parametrize("name", ["a.jsonl", "a.csv", "a.parquet", "a.json", "a.xml"])
def test_our_own_files_may_hold_such_texts(tmp_path, name):
    turns = [Turn(str(n), "fr", text, tagged=False) for n, text in enumerate(MARKED)]
    write_turns(turns, tmp_path / name)
    assert read_turns(tmp_path / name) == turns
