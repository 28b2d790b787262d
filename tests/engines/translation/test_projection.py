from dataclasses import replace
from statistics import fmean

from hypothesis import given
from hypothesis import strategies as st

from sluport.engines.translation.projection import complete_pairs
from sluport.schemas.turn import Concept, Pair, check_turn, depths, outer_first


def stripped(pairs, kept=lambda concepts: ()):
    return [Pair(s, replace(t, concepts=kept(t.concepts), tagged=False)) for s, t in pairs]


def spans(turn):
    return [(concept.name, turn.words_of(concept)) for concept in turn.concepts]


def test_concepts_and_values_are_projected_across_a_change_of_order(hotel):
    for (source, wanted), (_, found) in zip(hotel, complete_pairs(stripped(hotel)), strict=True):
        assert spans(found) == spans(wanted)
        assert {c.name: c.value for c in found.concepts} == {
            c.name: c.value for c in source.concepts
        }
        assert found.tagged
        assert 0 < found.confidence <= 1


def test_the_intact_tags_of_a_broken_row_stay_as_they_are(hotel, turn):
    target = turn('Voglio <tag c="room" value="twin">una camera doppia</tag> per lunedì.', "it")
    found = complete_pairs([*hotel, Pair(hotel[0].source, replace(target, tagged=False))])[
        -1
    ].target
    assert spans(found) == [("room", "una camera doppia"), ("date", "lunedì")]
    assert [concept.value for concept in found.concepts] == ["twin", "lundi"]


def test_a_tagged_target_gains_no_concept_but_takes_what_it_lacks(hotel, turn):
    source = replace(hotel[0].source, intent="book", dialogue="d", position=0)
    ((_, found),) = complete_pairs([Pair(source, turn("Una camera.", "it", intent="ask"))])
    assert (found.concepts, found.intent, found.dialogue, found.position) == ((), "ask", "d", 0)
    assert (found.origin, found.confidence) == ("manual", None)
    assert complete_pairs([]) == []


def test_a_value_is_not_carried_onto_something_else(hotel, turn):
    cases = [
        ("date", "lundi", "lunedì", "V"),
        ("date", "lundi", "domani", None),
        ("date", "le 3 mai", "il 3 maggio", "V"),
        ("date", "le 3 mai", "il 4 maggio", None),
        ("guest", "Michel Roux", "Michele Roux", "V"),
        ("guest", "Leblanc", "Esposito", None),
    ]
    pairs = [
        Pair(
            turn(f'<tag c="{name}" value="V">{source}</tag>'),
            turn(f'<tag c="{name}">{target}</tag>', "it"),
        )
        for name, source, target, _ in cases
    ]
    found = complete_pairs(pairs + hotel)[: len(cases)]
    assert [target.concepts[0].value for _, target in found] == [case[-1] for case in cases]


@given(st.data())
def test_projected_concepts_nest_and_never_cross(hotel, data):
    def wrapped(turn):
        return replace(turn, concepts=(Concept("all", 0, len(turn.text)), *turn.concepts))

    sources = data.draw(st.permutations([wrapped(pair.source) for pair in hotel[:12]]))
    pairs = stripped(
        [Pair(source, pair.target) for source, pair in zip(sources, hotel[:12], strict=True)],
        lambda concepts: concepts[: data.draw(st.integers(0, 2))],
    )
    for (_, given_target), (source, found) in zip(pairs, complete_pairs(pairs), strict=True):
        check_turn(found)
        assert found.concepts == outer_first(found.concepts)
        assert set(spans(given_target)) <= set(spans(found))
        assert {c.name for c in found.concepts} <= {
            c.name for c in source.concepts + given_target.concepts
        }
        if any(concept.name == "all" for concept in found.concepts):
            levels = zip(found.concepts, depths(found.concepts), strict=True)
            assert all(
                depth == 1 for c, depth in levels if c.confidence is not None and c.name != "all"
            )


def test_most_spans_of_the_standard_section_are_found_exactly(standard_section):
    found = complete_pairs(stripped(standard_section))
    rows = [
        (set(spans(ours)), set(spans(theirs)), ours.confidence)
        for (_, ours), (_, theirs) in zip(found, standard_section, strict=True)
        if ours.confidence is not None
    ]
    shared = sum(len(ours & theirs) for ours, theirs, _ in rows)
    assert 2 * shared / sum(len(ours) + len(theirs) for ours, theirs, _ in rows) > 0.78
    rows.sort(key=lambda row: row[2])
    right = [ours == theirs for ours, theirs, _ in rows]
    half = len(rows) // 2
    assert fmean(right[half:]) > fmean(right[:half]) + 0.1


def projected(turn, rows):
    """The words of each row's one concept, which the source has in square brackets."""
    pairs = [
        Pair(
            turn(source.replace("[", '<tag c="a">').replace("]", "</tag>"), "en"),
            replace(turn(target), tagged=False),
        )
        for source, target in rows
    ]
    return [words for _, target in complete_pairs(pairs) for _, words in spans(target)]


def test_a_compound_stays_whole_and_an_elided_article_outside(turn):
    verbs = {"cancel": "annule", "move": "déplace", "show": "montre", "add": "ajoute"}
    rest = {"[appointment] will you": "rendez-vous", "[orange]": "l'orange", "the list": "la liste"}
    rows = [(f"{v} {r}", f"{verbs[v]} {rest[r]}") for v in verbs for r in rest]
    rows += [(f"{v} will you", f"{verbs[v]}z-vous") for v in verbs]
    rows += [(f"{v} {o}", f"{verbs[v]} l'{o}") for v in verbs for o in ("album", "article")]
    assert projected(turn, rows) == ["rendez-vous", "orange"] * 4


def test_a_verb_does_not_stand_in_for_half_of_a_compound(turn):
    moods = {"I want to": "ich will", "I must": "ich muss", "can I": "kann ich"}
    moods["we should"] = "wir sollten"
    verbs = {"block": "sperre", "show": "zeige", "find": "finde", "renew": "erneuere"}
    verbs |= {"cancel": "kündige", "use": "nimm", "send": "sende"}
    rows = [(f"{m} pay my [credit card]", f"{moods[m]} meine Kreditkarte bezahlen") for m in moods]
    rows += [(f"{v} my [credit card]", f"{verbs[v]} meine Kreditkarte") for v in verbs]
    rows.append(("I want to pay", "ich will bezahlen"))
    assert [words.split()[-1] for words in projected(turn, rows)] == ["Kreditkarte"] * 11
