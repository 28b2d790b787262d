"""Outside translations of the demo's turns, spoilt in each way that a machine spoils them."""

import random
from dataclasses import replace

import pytest

from sluport.engines.translation.glossary import Glossary
from sluport.engines.translation.outside.checks import with_sound_tags
from sluport.engines.translation.outside.day_periods import with_day_periods
from sluport.engines.translation.outside.joining import join_rows
from sluport.engines.translation.outside.relatedness import Relatedness, row_of, stems
from sluport.engines.translation.outside.review import Offer, review
from sluport.engines.translation.outside.style import Style
from sluport.engines.translation.outside.terminology import enforce_terms
from sluport.engines.translation.outside.weighing import Checked, compare, is_weak, weigh
from sluport.engines.translation.placement import place_concepts
from sluport.engines.translation.terms import Terms
from sluport.pipelines.demo.corpus import generate
from sluport.schemas.formats.glossary import Entry
from sluport.schemas.formats.inline import format_inline
from sluport.schemas.identity import wording
from sluport.schemas.storage.machine_rows import MachineRow, Sightings
from sluport.schemas.turn import Pair

PAIRS = generate("train", 260)
SOURCE = 'Je voudrais une chambre pour <tag c="guests" value="3">3 adultes</tag> à l\'hôtel.'
SPOILT = {
    "kept": 'Vorrei una camera per <tag c="guests" value="tre">3 adulti</tag> all\'hotel.',
    "projected": "Vorrei una camera per 3 adulti all'hotel.",
    "retagged": 'Vorrei una camera per <tag c="ospiti">3 adulti</tag> all\'hotel.',
    "length": "Vorrei una camera per 3 adulti, per 3 adulti, per 3 adulti all'hotel.",
    "untranslated": "Je voudrais une chambre pour 3 adultes à l'hôtel.",
    "language": "Ich möchte ein Zimmer für 3 Erwachsene im Hotel.",
    "numbers": "Vorrei una camera per 8 adulti all'hotel.",
    "enforced": "Vorrei una stanza per 3 adulti all'hotel.",
    "terms": "Vorrei per 3 adulti all'hotel.",
    "tags": "Vorrei una camera per ___ all'hotel.",
    "values": "Vorrei una camera per 3 adulti all'hotel!!",
}


def bare(turn):
    return replace(turn, concepts=(), tagged=False, origin="machine")


def shown(turn):
    return format_inline(turn.text, [replace(c, value=None) for c in turn.concepts])


@pytest.fixture(scope="module")
def verdicts(turn):
    offers = [Offer(Pair(turn(SOURCE), turn(line, "it")), "file") for line in SPOILT.values()]
    offers += [Offer(Pair(source, bare(target)), "file") for source, target in PAIRS[30:]]
    glossary = Glossary(terms=[Entry("chambre", "camera")])
    mend = lambda _, found: None if "!!" in found.text else found  # noqa: E731
    return review(offers, PAIRS[:30], glossary=glossary, mend=mend)


@pytest.mark.parametrize("outcome", SPOILT)
def test_each_fault_has_its_outcome(verdicts, outcome):
    verdict = verdicts[list(SPOILT).index(outcome)]
    assert verdict.outcome == outcome
    if outcome in ("kept", "projected", "retagged", "enforced"):
        assert verdict.turn.text == SPOILT["projected"]
        (concept,) = verdict.turn.concepts
        assert (concept.name, concept.value) == ("guests", "3")
        assert verdict.turn.words_of(concept) == "3 adulti"
    else:
        assert verdict.turn is None
        assert f"refused ({outcome})" in verdict.reason()


def test_good_translations_get_the_spans_that_people_gave_them(verdicts):
    found = zip(verdicts[len(SPOILT) :], PAIRS[30:], strict=True)
    same = [bool(one.turn) and shown(one.turn) == shown(target) for one, (_, target) in found]
    assert sum(same) > 0.85 * len(same)


@pytest.mark.parametrize(("shuffled", "least", "most"), [(260, 260, 260), (80, 55, 100)])
def test_rows_that_belong_to_other_turns_are_refused(shuffled, least, most):
    targets = [bare(target) for _, target in PAIRS]
    targets[:shuffled] = random.Random(0).sample(targets[:shuffled], shuffled)
    offers = [Offer(Pair(pair.source, t), "file") for pair, t in zip(PAIRS, targets, strict=True)]
    refused = [verdict.turn is None for verdict in review(offers, [])]
    assert least <= sum(refused[:shuffled]) <= sum(refused) <= most


def test_a_term_replaces_the_machines_word_inside_and_before_tags(turn):
    source = turn('Chambre, une <tag c="room">chambre double</tag> à <tag c="city">Nice</tag>')
    target = turn('Camera, una <tag c="room">camera doppia</tag> a <tag c="city">Nizza</tag>', "it")
    terms = Terms([Entry("chambre", "alloggio"), Entry("chambre", "vano")], ("fr", "it"))
    found = enforce_terms({0: Pair(source, target)}, terms, PAIRS)
    assert shown(found[0]) == (
        'Alloggio, una <tag c="room">alloggio doppia</tag> a <tag c="city">Nizza</tag>'
    )


def test_short_rows_whose_words_come_once_are_not_taken_for_strays(turn):
    said = "adieu=addio salut=ciao jamais=mai arrête=smetti sûrement=certo moi-même=io zut=uffa"
    said += " quitter=esci aide=aiuto facture=bolletta maison=casa santé=salute vite=presto"
    rows = [row_of(turn(a), turn(b, "it")) for a, b in (one.split("=") for one in said.split())]
    rows += [row_of(*pair) for pair in PAIRS]
    assert not Relatedness(rows).judge(rows)[1][:13].any()


def test_no_row_of_a_file_in_another_language_passes():
    offers = [Offer(Pair(s, replace(bare(t), language="de")), "file") for s, t in PAIRS[:40]]
    assert {verdict.outcome for verdict in review(offers, [])} == {"language"}


def test_one_text_for_many_sources_is_no_translation_however_few_the_rows():
    rows = [row_of(source, PAIRS[0].target) for source, _ in PAIRS[:8]]
    rows += [row_of(*pair) for pair in PAIRS[8:30]]
    assert Relatedness(rows).judge(rows)[1].tolist() == [True] * 8 + [False] * 22


def test_well_known_words_that_never_go_together_are_no_translation():
    relatedness = Relatedness([row_of(*pair) for pair in PAIRS])
    room = stems("chambre", "fr")
    assert not relatedness.are_strangers(room, stems("camera", "it"))
    assert not relatedness.are_strangers(room, stems("alcova", "it"))
    assert relatedness.are_strangers(room, stems("arrivederci", "it"))


def test_tags_that_cannot_be_told_apart_or_nest_wrongly_are_projected_instead(turn):
    source = turn('<tag c="city" value="a">Nice</tag> à <tag c="city" value="b">Lyon</tag>')
    swapped = turn('<tag c="city" value="b">Lione</tag> da <tag c="city">Nizza</tag>')
    assert [c.value for c in with_sound_tags(source, swapped).concepts] == ["b", "a"]
    unnamed = with_sound_tags(source, turn('<tag c="city">Lione</tag> <tag c="city">Nizza</tag>'))
    assert (unnamed.concepts, unnamed.tagged) == ((), False)
    apart, nested = '<tag c="a">x</tag> <tag c="b">y</tag>', '<tag c="a">x <tag c="b">y</tag></tag>'
    assert not with_sound_tags(turn(apart), turn(nested)).tagged


@pytest.mark.parametrize(
    ("people", "given", "expected"),
    [
        (
            "svegliami all'alba",
            '« Alle <tag c="t">7,</tag> dell’alba ! »',
            'alle <tag c="t">sette</tag> dell\'alba',
        ),
        ("Ciao, alle 7:30 va bene!", "Ciao , alle 17 . 00  va bene !", "Ciao, alle 17.00 va bene!"),
        ("vado a Roma", "Vado a Milano.", "vado a Milano"),
        ("vado a Roma", "NY va bene", "NY va bene"),
        ("vado a Roma", '<tag c="a">Nuova York</tag>', '<tag c="a">Nuova York</tag>'),
    ],
)
def test_text_is_written_as_people_write_it(turn, people, given, expected):
    style = Style([turn(people, "it")] * 100, [])
    assert shown(style.apply(turn(given, "it"), turn("source"))) == expected


@pytest.mark.parametrize("as_native", [False, True])
def test_people_decide_whether_the_article_is_inside(turn, as_native):
    things = [
        "pizza",
        "pasta",
        "birra",
        "torta",
        "zuppa",
        "frutta",
        "carne",
        "salsa",
        "crema",
        "menta",
    ]
    verbs = [("take", "prendi"), ("bring", "porta"), ("cook", "cuoci"), ("buy", "compra")]

    def pair(thing, verb, inside):
        source = turn(f'{verb[0]} the <tag c="food">{thing}</tag> now', "en")
        food = f'<tag c="food">la {thing}</tag>' if inside else f'la <tag c="food">{thing}</tag>'
        return Pair(source, turn(f"{verb[1]} {food} ora", "it"))

    for inside in (False, True):
        people = [pair(thing, verb, inside) for thing in things[:7] for verb in verbs]
        wanted = [pair(thing, verb, inside) for thing in things[7:] for verb in verbs]
        given = [Pair(source, bare(target)) for source, target in wanted]
        # A machine has tagged this one, in the other way.
        source, target = pair(things[7], verbs[0], not inside)
        given[0] = Pair(source, replace(target, origin="machine"))
        native = [target for _, target in people] * as_native
        placed = place_concepts(given + people * (not as_native), native)[: len(wanted)]
        assert [shown(target) for _, target in placed] == [shown(target) for _, target in wanted]


def test_a_row_belongs_to_the_text_that_was_translated(turn, tmp_path):
    def joined(*texts):
        turns = [turn(text, id=id) for id, text in zip(("007", "b", "c"), texts, strict=True)]
        offers, _ = join_rows(rows, turns, Sightings(str(tmp_path)))
        return {offer.pair.source.id: offer.pair.target.text for offer in offers}

    rows = [
        MachineRow("mt.csv", 2, None, turn("blocca", "it", "7")),
        MachineRow("mt.csv", 3, wording("Oui !"), turn("sì", "it", "b")),
    ]
    assert joined("bloque", "oui", "oui") == {"007": "blocca", "b": "sì", "c": "sì"}
    assert joined("débloque", "non", "oui") == {"c": "sì"}
    assert joined("Bloque.", "non", "non") == {"007": "blocca"}


def test_the_better_translator_leads_and_a_weak_one_only_fills_gaps():
    def garbled(target):
        return replace(target, text=target.text.replace("a", "u"))

    people, (source, target) = PAIRS[:80], PAIRS[100]
    outside = [Checked(Pair(s, t), "good") for s, t in people]
    outside += [Checked(Pair(s, replace(t, text=s.text)), "bad") for s, t in people]
    truth = {pair.source.id: pair.target for pair in people}

    def translate(known, turns):
        assert {wording(t.text) for t in turns}.isdisjoint(wording(p.source.text) for p in known)
        return [garbled(truth[one.id]) for one in turns]

    scores = compare(people, outside, translate)
    assert (scores["good"]["chrf"], scores["good"]["compared"]) == (100, 20)
    assert (is_weak("good", scores), is_weak("bad", scores)) == (False, True)

    good, bad = Checked(Pair(source, target), "good"), Checked(Pair(source, source), "bad")
    (best,), others, from_outside = weigh([garbled(target)], [bad, good], scores, scores)
    assert (best.text, others, from_outside) == (target.text, [garbled(target)], 1)
    assert best.confidence < weigh([target], [good], scores, scores)[0][0].confidence == 1
    assert weigh([], [bad], scores, scores) == ([source], [], 1)


def test_our_turn_with_untranslated_words_gives_way_to_a_worse_translator_s():
    (source, target), scores = PAIRS[0], {"": {"chrf": 60, "own_chrf": 60.5}}
    outside = [Checked(Pair(source, replace(target, text=target.text.upper())), "file")]
    assert weigh([target], outside, scores, scores)[2] == 0
    assert weigh([replace(target, unknown_words=1)], outside, scores, scores)[2] == 1


@pytest.mark.parametrize(
    ("said", "language", "given", "expected"),
    [
        ("seven p. m.", "fr", "à [sept heures] demain", "à [sept heures du soir] demain"),
        ("9 am", "de", "um [9 Uhr]", "um [9 Uhr morgens]"),
        ("19:00", "pl", "o [siódmej]", "o [siódmej wieczorem]"),
        ("seven pm", "ja", "[七時]に", "[夜七時]に"),
        ("seven", "fr", "à [sept heures]", None),
        ("seven pm", "fr", "à [dix-neuf heures]", None),
        ("seven pm", "fr", "à [huit heures]", None),
        ("seven pm", "fr", "ce soir à [sept heures]", None),
        ("seven pm", "xx", "[7]", None),
    ],
)
def test_a_clock_time_keeps_its_half_of_the_day(turn, said, language, given, expected):
    def tagged(line, language):
        return turn(line.replace("[", '<tag c="t">').replace("]", "</tag>"), language)

    found = with_day_periods(tagged(f"at [{said}]", "en"), tagged(given, language))
    assert found == tagged(expected or given, language)


def test_a_restored_day_period_is_counted_and_written_as_the_corpus_is(turn):
    source = turn('let\'s meet at <tag c="t">three pm</tag>', "en")
    given = turn('voyons-nous à <tag c="t">trois heures</tag>')
    (verdict,) = review([Offer(Pair(source, given), "file")], [])
    assert verdict.outcome == "revalued"
    assert shown(verdict.turn).endswith('<tag c="t">trois heures de l\'après-midi</tag>')
