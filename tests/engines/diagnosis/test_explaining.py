import random
import re
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sluport.engines.corpus.sampling import filled
from sluport.engines.diagnosis import samples
from sluport.engines.diagnosis.causes import Examiner
from sluport.engines.diagnosis.errors import Judged, Label, errors_in
from sluport.engines.diagnosis.lessons import Lessons
from sluport.engines.diagnosis.ranking import diagnose
from sluport.engines.metrics.concepts import concept_statistics
from sluport.engines.values.methods import Methods
from sluport.schemas.turn import Concept, Turn

CITIES = ["roma", "bari", "pisa", "lodi", "asti", "enna"]


def turn(line, language="it"):
    """Such as "book: to [city roma]"."""
    intent, _, rest = line.rpartition(": ")
    text, concepts = "", []
    for plain, name, value, words in re.findall(r"([^[]*)(?:\[(\w+)(?:=(\w+))? (.*?)\])?", rest):
        text += plain
        if name:
            concepts.append(Concept(name, len(text), len(text) + len(words), value or None))
        text += words
    return Turn("t", language, text, tuple(concepts), intent or "book")


def lessons_of(lines, table={}):  # noqa: B006
    """Each line is "source | translation", with a ! before a person's; or one turn for both."""
    sources, targets = [], []
    for id, line in enumerate(lines):
        sides = line.lstrip("!").split(" | ")
        origin = "manual" if line[0] == "!" else "machine"
        sources.append(replace(turn(sides[0], "en"), id=str(id)))
        targets.append(replace(turn(sides[-1]), id=str(id), origin=origin))
    return Lessons(sources, targets, table), [t for t in targets if t.origin == "manual"]


class Plenty(dict):
    def get(self, label, default):
        return super().get(label, 100)


def cause(lines, source, reference, hypothesis, table={}, counts=(), fold=None):  # noqa: B006
    lessons, people = lessons_of(lines, table)
    (error,) = errors_in(Judged(turn(reference), turn(hypothesis), source and turn(source, "en")))
    examiner = Examiner(lessons, people, Plenty(counts), Methods())
    return examiner.explain(error, lessons_of(fold)[0] if fold else lessons).cause


@pytest.mark.parametrize(
    ("reference", "hypothesis", "kinds"),
    [
        ("a [city roma]", "a [city=x roma]", []),
        ("a [city roma]", "a [date roma]", ["confused"]),
        ("a [city roma]", "[city a roma]", ["edges"]),
        ("a [city=x roma]", "[city=x a roma]", []),
        ("a [city=x roma]", "a [city=y roma]", ["value"]),
        ("[city roma] o bari", "roma o [city bari]", ["missed", "spurious"]),
        ("il [date 3]", "il [date 3]", ["value"]),
        ("il [date 3]", "[date=x il 3]", []),
        ("ciao", "close: ciao", ["intent"]),
    ],
)
def test_an_error_is_what_the_caller_would_receive_wrong(reference, hypothesis, kinds):
    errors = errors_in(Judged(turn(reference), turn(hypothesis)), ruled={"date"})
    assert [error.kind for error in errors] == kinds


@pytest.mark.parametrize(
    ("templates", "is_blamed"),
    [
        (["fly to [to {}] now", "fly to [from {}] now"], True),
        (["fly to [to {}] now", "fly from [from {}] now"], False),
        (["landing at [to {}] now", "leaving at [from {}] now"], False),
        (["fly to [to {}] now", "cancel: fly to [from {}] now"], False),
        (["fly to [to {}] now"] * 20 + ["fly to [from {}] now"], False),
    ],
)
def test_two_concepts_disagree_only_where_nothing_tells_them_apart(templates, is_blamed):
    lines = [template.format(city) for template in templates for city in CITIES]
    right = templates[0].format("roma")
    found = cause(lines, right, right, right.replace("[to", "[from"))
    assert (found == "labels") == is_blamed


def test_a_tag_that_the_source_often_forgets_is_blamed_without_the_source_turn():
    lines = ["with [extra pool] | con [extra piscina]", "with pool | con piscina"] * 2
    assert cause(lines, None, "con [extra piscina]", "con piscina") == "labels"
    assert cause(lines[::2], None, "con [extra piscina]", "con piscina") == "unexplained"


def test_intents_disagree_unless_their_values_tell_them_apart():
    def blamed(second):
        lines = ["music: play [what song]", f"radio: play [what {second}]"] * 5
        return cause(lines, lines[0], lines[0], "radio: play [what song]") == "labels"

    assert (blamed("song"), blamed("station")) == (True, False)


def test_translators_tags_are_told_from_the_sources():
    assert cause(["go"], "to roma", "a [city roma]", "a roma") == "tags"
    lines = ["!the [extra pool] | [extra la piscina]"] * 2
    assert cause(lines, "the [extra pool]", "la [extra piscina]", "[extra la piscina]") == "tags"


POOL = "with [extra pool]", "con [extra piscina]", "con piscina"


@pytest.mark.parametrize(
    ("lines", "table", "expected"),
    [
        (["with [extra pool] | con [extra pool]"], {}, "untranslated"),
        (["with [extra pool] | con [extra biliardo]"], {"pool": ["biliardo"]}, "mistranslated"),
        # People say so too.
        (
            ["!with [extra pool] | con [extra vasca]", "with [extra pool] | con [extra vasca]"],
            {"pool": ["vasca"]},
            "wording",
        ),
        (["with [extra sauna] | con [extra sauna]"], {}, "unseen"),
        (["with [extra pool] | con [extra piscina]"], {}, "unexplained"),
    ],
)
def test_a_word_that_training_lacks_is_traced_to_where_it_was_lost(lines, table, expected):
    assert cause(lines, *POOL, table) == expected


def test_a_name_that_the_translator_replaced_is_no_fault_of_the_machine():
    lines = ["To [city Leeds] | A [city Leeds]"]
    assert cause(lines, "To [city Leeds]", "A [city Bari]", "A Bari") == "wording"
    assert cause(lines, "To [city=x Leeds]", "A [city=x Lidsa]", "A Lidsa") == "untranslated"


def test_a_tag_that_only_the_machine_puts_on_a_word_is_its_fault():
    lines = ["on [date monday] | [date il] lunedì"] * 3 + ["!the room | il posto"] * 3
    assert cause(lines, "the bar", "il bar", "[date il] bar") == "mistranslated"


def test_rare_labels_and_what_only_a_fold_lacked_are_told_apart():
    lines = ["with [extra sauna] | con [extra sauna]", "a [extra pool] | una [extra piscina]"]
    assert cause(lines[:1], *POOL, counts={Label("extra"): 1}) == "rare"
    assert cause(lines, *POOL, fold=lines[:1]) == "other_fold"
    assert cause(lines[:1], *POOL, fold=lines[:1]) == "unseen"


@pytest.mark.parametrize(
    ("other_half", "expected"),
    [
        (["thank: thank you | thank: grazie"] * 3, "other_fold"),
        (["thank: thank you | thank: obbligato"] * 3, "wording"),
        (["thank: Thank u! | thank: Grazie assai!"] * 3, "unseen"),
    ],
)
def test_the_source_does_not_lack_what_its_other_half_has(other_half, expected):
    fold = ["a room | una camera"] * 9
    source, reference = "thank: thank u", "thank: grazie assai"
    lines = [*fold, *other_half, f"!{source} | {reference}"]
    assert cause(lines, source, reference, "book: grazie assai", fold=fold) == expected


def test_a_large_corpus_and_its_translation_keep_the_same_few_ids(monkeypatch):
    monkeypatch.setattr(samples, "SAMPLE_TURNS", 100)
    sources = [Turn(f"id {number}", "en", "hello") for number in range(3000)]
    targets = [replace(one, text="ciao", origin="machine") for one in reversed(sources)]
    ours, theirs = (filled(samples.TurnsById(3000), of).turns() for of in (sources, targets))
    assert [one.id for one in ours] == [one.id for one in theirs]
    assert 70 < len(ours) < 130


@st.composite
def tagged(draw, text):
    cuts = sorted(draw(st.sets(st.integers(0, len(text)), max_size=4)))
    spans = [(a, b) for a, b in zip(cuts[::2], cuts[1::2], strict=False) if text[a:b].strip()]
    names, values = st.sampled_from("xy"), st.sampled_from([None, "1", "2"])
    concepts = tuple(Concept(draw(names), *span, draw(values)) for span in spans)
    return Turn("", "it", text, concepts, draw(st.sampled_from([None, "x", "z"])))


TEXTS = st.lists(
    st.sampled_from(["a", "Bc", "7", "?", "日本", "\u200f", "l'"]), min_size=1, max_size=3
)
TRIPLES = TEXTS.map(" ".join).flatmap(lambda text: st.tuples(*[tagged(text)] * 3))


@settings(max_examples=25)
@given(st.lists(TRIPLES, min_size=1, max_size=6), st.randoms(use_true_random=False))
def test_every_error_has_one_label_and_one_cause_in_any_order(triples, chance: random.Random):
    judged = [Judged(*(replace(t, id=str(id)) for t in three)) for id, three in enumerate(triples)]
    training = [
        replace(one.hypothesis, origin=chance.choice(["manual", "machine", None])) for one in judged
    ]
    lessons = Lessons([one.source for one in judged[1:]], training, {"a": ["bc"]})

    def diagnosed(turns):
        examiner = Examiner(lessons, training, Plenty(), Methods())
        return diagnose([(turns, lessons)], examiner, "test", len(turns))

    found = diagnosed(judged)
    assert found == diagnosed(judged[::-1])
    rows = found.concepts + found.intents
    assert found.errors == sum(r.errors for r in rows) == sum(c.errors for c in found.causes)
    assert all(row.examples and sum(row.causes.values()) == row.errors for row in rows)
    edits = concept_statistics(*zip(*(one[:2] for one in judged), strict=True)).scores().edits
    assert sum(row.errors for row in found.concepts) >= sum(dict(edits).values()) / 2
