from hypothesis import given
from hypothesis import strategies as st

from sluport.engines.corpus.selection import select_turns
from sluport.engines.text.tokens import words
from sluport.schemas.formats.corpus import read_turns
from sluport.schemas.turn import Concept, Turn


def turns(*texts):
    return [Turn(str(number), "fr", text) for number, text in enumerate(texts)]


def wording(turn):
    return " ".join(turn.text.lower().split())


TEXTS = st.lists(st.sampled_from(["un", "Un", "deux", "nuit", "l'eau", ""]), max_size=4).map(
    " ".join
)


@given(st.lists(TEXTS, max_size=15), st.integers(0, 4), st.integers(0, 20))
def test_within_budget_without_repeats_in_any_order(texts, known, budget):
    candidates = turns(*texts)
    covered = candidates[:known]
    chosen = select_turns(iter(candidates), iter(covered), budget)
    assert chosen == select_turns(candidates[::-1], covered[::-1], budget)
    left = budget - sum(len(turn.text.split()) for turn in chosen)
    assert left >= 0
    taken, done = {*map(wording, chosen)}, {"", *map(wording, covered)}
    assert len(taken) == len(chosen)
    assert not taken & done
    assert all(len(text.split()) > left for text in {*map(wording, candidates)} - taken - done)


def test_a_covered_id_is_left_out_although_its_text_has_changed():
    assert select_turns(turns("une nuit"), turns("deux nuits"), 10) == []


def test_new_words_come_before_covered_ones():
    candidates = turns("une nuit", "nuit une", "quel prix", "prix quel")
    [chosen] = select_turns(candidates, [Turn("old", "fr", "une seule nuit")], 2)
    assert "prix" in chosen.text


def test_a_rare_concept_is_not_passed_over():
    common = [Turn(f"c{n}", "fr", f"à ville{n}", (Concept("city", 2, 7),)) for n in range(30)]
    rare = Turn("rare", "fr", "à midi", (Concept("time", 2, 6),))
    assert rare in select_turns([*common, rare], [], 12)


def test_doubtful_translations_come_first():
    candidates = turns("une nuit", "quel prix")
    assert select_turns(candidates, [], 2, {"0": 0.9, "1": 0.2}) == candidates[1:]
    assert select_turns(candidates, [], 2, {"0": 0.2, "1": 0.9}) == candidates[:1]


def test_covers_unseen_text_better_than_the_standard_section(data):
    train = read_turns(data / "massive" / "fr-FR.train.jsonl")
    dev = read_turns(data / "massive" / "fr-FR.dev.jsonl")

    def unknown(section):
        known = {word for turn in section for word in words(turn.text, "fr")}
        return sum(word not in known for turn in dev for word in words(turn.text, "fr"))

    assert unknown(select_turns(train, [], 12_336)) < 0.8 * unknown(train[:1656])


def test_bare_numbers_and_codes_are_paid_for_last():
    texts = ["$1000", "CL221233", "thanks", "pay it now", "7時です"]
    turns = [Turn(text, "en", text, (Concept("a", 0, len(text)),) * (text < "a")) for text in texts]
    assert {turn.text for turn in select_turns(turns, [], 99)[-2:]} == set(texts[:2])
