import re
from datetime import datetime
from types import SimpleNamespace

import pytest

from sluport.engines.understanding.corrections import Corrections
from sluport.engines.understanding.markers import Markers
from sluport.engines.understanding.profile import Profile, ProfileCounts
from sluport.engines.values.methods import Method, Methods
from sluport.engines.values.normaliser import Normaliser
from sluport.engines.values.reader import Values
from sluport.engines.values.resources import Resources
from sluport.schemas.turn import Concept, Turn

NOW = datetime(2027, 1, 2, 9)
BOOKING = {"language": "it", "intent": "book", "slots": {"city": "Roma"}}


@pytest.mark.parametrize(
    ("text", "asked", "slots"),
    [
        ("tre notti anzi quattro", (), {"nights": "4"}),
        ("due notti, no scusi, tre notti", (), {"nights": "3"}),
        ("pas deux nuits mais trois", (), {"nights": "3"}),
        ("vorrei prenotare tre notti, non due notti", (), {"nights": "3"}),
        ("je réserve pour le 9 mai, pardon, le 3 mai", (), {"date": "2027-05-03"}),
        ("deux, non trois", "nights", {"nights": "3"}),
        ("non, trois nuits", "nights", {"nights": "3"}),
        ("due notti, no, per tre persone", (), {"nights": "2", "people": "3"}),
        ("vorrei prenotare il 3 maggio, anzi il 5", (), {"date": "2027-05-05"}),
        ("3 nuits au lieu de 2", (), {"nights": "3"}),
        ("a Napoli, anzi a Milano", (), {"city": "Milano"}),
        ("pas à Paris, à Lyon", (), {"city": "Lyon"}),
        ("pourquoi pas Paris", "city", {"city": "Paris"}),
        ("un hôtel à Nice sans piscine ni parking", (), {"city": "Nice"}),
        ("una camera senza parcheggio", (), {}),
        ("pas Paris", "city", {}),
        # No one value is said.
        ("vorrei prenotare il 13 maggio, anzi il 5", (), {}),
        ("tre, forse quattro", "nights", {}),
        ("un hôtel 3-4 étoiles", (), {}),
        ("vorrei prenotare 2 o 3 notti", (), {}),
        ("vorrei prenotare 2-3 notti", (), {}),
        ("non domani", "date", {}),
    ],
)
def test_a_value_that_is_taken_back_fills_no_slot(interpreter, text, asked, slots):
    answer = interpreter.tag(text, NOW, state=BOOKING, asked=asked)
    assert answer["state"]["slots"] == BOOKING["slots"] | slots


@pytest.mark.parametrize(
    "text",
    ["un attimo", "une minute", "un instant", "grazie mille", "mille mercis", "fino al 5", "12/3"],
)
def test_a_non_answer_leaves_the_state_alone(interpreter, text):
    assert interpreter.tag(text, state=BOOKING, asked="nights")["state"] == BOOKING


@pytest.mark.parametrize(
    "text",
    ["n'annulez pas", "ne pas annuler la réservation", "non voglio annullare", "no, non annulli"],
)
def test_a_forbidden_request_is_none(interpreter, text):
    state = BOOKING | {"slots": {"nights": "2"}}
    answer = interpreter.tag(text, state=state)
    assert (answer["intent"], answer["out_of_scope"], answer["state"]) == (None, True, state)


@pytest.mark.parametrize(
    ("text", "intent"),
    [
        ("je ne veux pas annuler, je voudrais déplacer la réservation", "change"),
        ("je ne peux plus venir demain, annulez tout", "cancel"),
        ("non andiamo più a Roma, bisogna cancellare la camera", "cancel"),
        ("je ne veux pas dépenser plus de 100 euros", "search"),
    ],
)
def test_a_turn_is_what_its_other_clauses_or_the_corpus_say(interpreter, text, intent):
    assert interpreter.tag(text)["intent"] == intent


def marked(language, text, intent=None):
    """A turn from a text in which brackets hold a time, or else a city."""
    concepts = [
        Concept("time" if ":" in m[1] else "city", m.start() - 2 * at, m.end() - 2 * at - 2)
        for at, m in enumerate(re.finditer(r"\[(.*?)]", text))
    ]
    return Turn(text, language, re.sub(r"[][]", "", text), tuple(concepts), intent)


def corrections_for(folder, language, corpus=(), rules=()):
    counts = ProfileCounts(len(corpus), rules)
    for text, intent in [("ok", "other"), *corpus]:
        counts.add(marked(language, text, intent))
    counts.write(folder)
    methods = Methods({"time": Method("rule", ("time",))})
    values = Values(Normaliser(methods, Resources(rules=rules), language), {})
    markers, profile = Markers.load(language, rules), Profile(folder)
    return Corrections(SimpleNamespace(values=values, markers=markers, profile=profile)), values


def kept(folder, language, text, intent=None, **model):
    corrections, values = corrections_for(folder, language, **model)
    turn = marked(language, text)
    found = values.fill(turn.text, turn.concepts)
    slotted = values.for_slots(corrections.applied(turn.text, intent, found, NOW))
    return [concept.value or turn.words_of(concept) for concept in slotted]


@pytest.mark.parametrize(
    ("language", "text", "left"),
    [
        ("en", "at [7:00], sorry, I mean at [8:00]", ["08:00"]),
        ("en", "at [7:00] rather than [8:00]", ["07:00"]),
        ("en", "at [7:00] and at [8:00], not later", ["07:00", "08:00"]),
        ("en", "at [7:00] no [8:00]", ["08:00"]),
        ("en", "anywhere but [Rome] or [Oslo]", []),
        ("en", "why not [Rome]", ["Rome"]),
        ("en", "no, [Rome]", ["Rome"]),
        ("de", "nicht um [7:00], sondern um [8:00]", ["08:00"]),
        ("de", "nach [Bonn], aber nicht über [Köln]", ["Bonn"]),
        ("nl", "om [7:00], nee, om [8:00]", ["08:00"]),
        ("nl", "niet in [Gent]", []),
        ("es", "a las [7:00], perdón, a las [8:00]", ["08:00"]),
        ("es", "a las [7:00], no, a las [8:00]", ["08:00"]),
        ("es", "a las [7:00], no a las [8:00]", ["07:00"]),
        ("es", "no en [Vigo] sino en [Lugo]", ["Lugo"]),
        ("pt", "às [7:00], aliás, às [8:00]", ["08:00"]),
        ("pt", "no [Porto], não em [Faro]", ["Porto"]),
        ("pl", "o [7:00] zamiast o [8:00]", ["07:00"]),
        ("pl", "nie w [Łodzi], tylko w [Opolu]", ["Opolu"]),
        ("ru", "не в [Омске], а в [Туле]", ["Туле"]),
        ("tr", "[Bursa] değil, [Konya]", ["Konya"]),
        ("tr", "[7:00] değil [8:00]", ["08:00"]),
        ("ar", "في [جدة] وليس في [مكة]", ["جدة"]),
        ("ja", "[大阪]じゃなくて[京都]", ["京都"]),
        ("zh", "不是[北京]，是[上海]", ["上海"]),
        ("zh", "是不是[北京]", ["北京"]),
        ("sv", "[7:00] - [8:00]", ["07:00", "08:00"]),
    ],
)
def test_each_language_has_its_own_words_for_it(tmp_path, language, text, left):
    assert kept(tmp_path, language, text) == left


def test_a_users_rule_file_adds_its_words(tmp_path):
    rules = ('language = "sv"\n[words]\nnot = "inte"\nbut = "utan"',)
    assert kept(tmp_path, "sv", "inte [7:00] utan [8:00]", rules=rules) == ["08:00"]


def test_a_concept_that_the_corpus_has_under_a_negation_stays(tmp_path):
    corpus = [("avoid it, not [Rome]", "avoid"), ("to [Rome]", "go")]
    assert kept(tmp_path, "en", "not [Oslo]", "avoid", corpus=corpus) == ["Oslo"]
    assert kept(tmp_path, "en", "not [Oslo]", "go", corpus=corpus) == []


@pytest.mark.parametrize(
    ("language", "request_", "ban", "reminder"),
    [
        ("en", "cancel it", "please don't cancel it", "don't forget to cancel it"),
        ("fr", "annulez tout", "n'annulez pas tout", "n'oubliez pas d'annuler"),
        ("it", "annulla tutto", "non annullare", "non dimenticare di annullare"),
        ("de", "storniere das", "storniere das bitte nicht", "vergiss nicht zu stornieren"),
        ("de", "bitte stornieren", "die Buchung nicht stornieren", "kannst du nicht stornieren?"),
        ("es", "cancela todo", "no lo canceles", "no olvides cancelar"),
        ("pt", "cancele tudo", "não cancele", "não esqueça de cancelar"),
        ("nl", "annuleer het", "annuleer het niet", "vergeet niet te annuleren"),
        ("pl", "anuluj to", "nie anuluj", "nie zapomnij anulować"),
        ("ru", "отмени заказ", "не отменяй заказ", "не забудь отменить"),
        ("tr", "ışığı kapat", "ışığı kapatma", "kapatmayı unutma"),
        ("tr", "iptal et", "iptal etmeyin", "iptal et lütfen"),
        ("ar", "ألغ الحجز", "لا تلغ الحجز", "لا تنس أن تلغي الحجز"),
        ("ja", "予約をキャンセルして", "キャンセルしないでください", "キャンセルを忘れないで"),
        ("zh", "取消订单", "请不要取消订单", "别忘了取消"),
    ],
)
def test_each_language_can_forbid(tmp_path, language, request_, ban, reminder):
    others = [(f"ok {number}", "other") for number in range(4)]
    corpus = [(request_, "cancel"), (f"{request_}!", "cancel"), *others]
    corrections, _ = corrections_for(tmp_path, language, corpus)
    assert corrections.without_bans(ban, "cancel").isspace()
    assert corrections.without_bans(request_, "cancel") is None
    assert corrections.without_bans(reminder, "cancel") is None
    # A bot may have an intent for just that.
    corrections, _ = corrections_for(tmp_path, language, [*corpus, (ban, "keep"), (ban, "keep")])
    assert corrections.without_bans(ban, "keep") is None
