import random
from dataclasses import replace

import pytest

from sluport.engines.metrics.bootstrap import paired_tests
from sluport.engines.metrics.concepts import METRICS, concept_statistics
from sluport.engines.metrics.translation import translation_statistics
from sluport.pipelines import api
from sluport.pipelines.demo.corpus import generate
from sluport.schemas.formats.corpus import write_turns
from sluport.schemas.formats.inline import parse_inline
from sluport.schemas.results import (
    MANUAL,
    PORTED,
    Ablation,
    Condition,
    Counts,
    CurvePoint,
    Results,
    ValueMethod,
)
from sluport.schemas.scores import PerplexityScores
from sluport.schemas.turn import Turn

TROUBLED = """
[source]
language = "fr"
train = "fr.jsonl"

[[target]]
language = "he"
sections = "he/*"

[[target]]
language = "it"
sections = "it/*"
machine = "deepl.jsonl"

[tagger]
network_epochs = 0
memory_mb = 1

[checks]
max_rejects = 0.2
"""
_HEBREW = str.maketrans("abcdefghijklmnopqrstuvwxyz", "אבכדעפגהיחךלמנוףקרסטםצשץתז")
_MONDAY = '<tag c="date">le dernier lundi de mai</tag>'


def _turn(id, language, line):
    return Turn(id, language, *parse_inline(line), "book")


@pytest.fixture(scope="session")
def troubled(tmp_path_factory):
    """A run with two targets, no test set, a sampled tagger, and rows left out for each reason.

    Its Hebrew is the demo's Italian in Hebrew letters, and its Italian has too few people's turns.
    """
    folder, pairs = tmp_path_factory.mktemp("troubled") / "my bot", generate("train", 280)
    # From the first, the machine learns a translation that gives the second another value.
    mondays = [_turn("x1", "fr", f"{_MONDAY} ?"), _turn("x2", "fr", f"merci, {_MONDAY}")]
    write_turns([*(pair.source for pair in pairs), *mondays], folder / "fr.jsonl")
    hebrew = (replace(t, language="he", text=t.text.lower().translate(_HEBREW)) for _, t in pairs)
    write_turns(list(hebrew)[:60], folder / "he" / "1.jsonl")
    with (folder / "he" / "1.jsonl").open("a") as section:
        section.write('{"id": "לא ידוע", "text": "שלום"}\n{"id": "train-190", "text": \n')
    monday = _turn("x1", "it", '<tag c="date">lunedì</tag>?')
    write_turns([*(pair.target for pair in pairs[:30]), monday], folder / "it" / "1.jsonl")
    (folder / "it" / "2.csv").write_text("id,source,target\ntrain-040,une tente,una tenda\n")
    rows = [pair.target for pair in pairs[30:90]] + [_turn("train-150", "it", "sì")]
    write_turns(rows, folder / "deepl.jsonl")
    (folder / "project.toml").write_text(TROUBLED)
    return folder, api.run(folder, ["--direct_num_workers=1"]).languages


@pytest.fixture(scope="session")
def results():
    """Every kind of score, of made-up systems that spoil the demo's references at random."""
    sources, references = zip(*generate("test", 60), strict=True)
    chance = random.Random(1)

    def tagged(rate):
        def spoil(concepts):
            for concept in concepts:
                change = chance.choice([{"name": "guest"}, {"value": "9"}, None])
                if chance.random() >= rate:
                    yield concept
                elif change:
                    yield replace(concept, **change)

        hypotheses = [replace(t, concepts=tuple(spoil(t.concepts))) for t in references]
        return concept_statistics(references, hypotheses)

    def point(turns, rate):
        hypotheses = [turn if chance.random() > rate else sources[0] for turn in references]
        return CurvePoint(
            turns=turns,
            words=11 * turns,
            translation=translation_statistics(references, hypotheses, sources).scores(),
            perplexity=PerplexityScores(
                turns=60,
                words=700,
                unknown_words=90,
                manual=200 * rate,
                manual_known=100 * rate,
                mixture=150 * rate,
                mixture_known=None,
                signature="kenlm|weight:0.5",
            ),
            conditions={MANUAL: tagged(rate).scores(), PORTED: tagged(rate / 2).scores()},
        )

    curve = (point(40, 0.8), point(80, 0.6), point(120, 0.5))
    manual, ported = tagged(0.5), tagged(0.2)
    scores = ported.scores()
    return Results(
        source_language="fr",
        target_language="it",
        counts=Counts(source_turns=600, manual_turns=120, manual_words=1320, ported_turns=480),
        conditions={
            PORTED: Condition(scores=scores, reference_with_rules=tagged(0.05).scores()),
            MANUAL: Condition(scores=manual.scores()),
        },
        paired_tests=paired_tests(manual.segments, ported.segments, METRICS),
        translation=curve[-1].translation,
        perplexity=curve[-1].perplexity,
        value_methods=(ValueMethod(concept="nights", method="rule", detail="number"),),
        source_scores=tagged(0.1).scores(),
        curve=curve,
        ablation=(Ablation(setting="+ prefixes", scores=scores),),
    )
