import re
from datetime import datetime
from types import SimpleNamespace

import pytest

from sluport.engines.understanding.corrections import Corrections
from sluport.engines.values.methods import Method, Methods
from sluport.engines.values.normaliser import Normaliser
from sluport.engines.values.reader import Values
from sluport.engines.values.resources import Resources
from sluport.schemas.turn import Concept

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
        # No one value is said.
        ("vorrei prenotare il 3 maggio, anzi il 5", (), {}),
        ("vorrei prenotare 2 o 3 notti", (), {}),
        ("vorrei prenotare 2-3 notti", (), {}),
        ("non domani", "date", {}),
    ],
)
def test_a_value_that_is_taken_back_fills_no_slot(interpreter, text, asked, slots):
    answer = interpreter.tag(text, NOW, state=BOOKING, asked=asked)
    assert answer["state"]["slots"] == BOOKING["slots"] | slots


@pytest.mark.parametrize("text", ["un attimo", "une minute", "un instant", "grazie mille"])
def test_a_non_answer_leaves_the_state_alone(interpreter, text):
    assert interpreter.tag(text, state=BOOKING, asked="nights")["state"] == BOOKING


@pytest.mark.parametrize(
    ("language", "text", "times"),
    [
        ("en", "at 7:00, sorry, I mean at 8:00", [None, "08:00"]),
        ("en", "at 7:00 rather than 8:00", ["07:00", None]),
        ("en", "at 7:00 and at 8:00, not later", ["07:00", "08:00"]),
        ("de", "nicht um 7:00, sondern um 8:00", [None, "08:00"]),
        ("nl", "om 7:00, nee, om 8:00", [None, "08:00"]),
        ("es", "a las 7:00, perdón, a las 8:00", [None, "08:00"]),
        ("pt", "às 7:00, aliás, às 8:00", [None, "08:00"]),
        ("pl", "o 7:00 zamiast o 8:00", ["07:00", None]),
        ("sv", "7:00 - 8:00", ["07:00", "08:00"]),
    ],
)
def test_each_language_has_its_own_words_for_it(language, text, times):
    methods = Methods({"time": Method("rule", ("time",))})
    values = Values(Normaliser(methods, Resources(), language), {})
    found = values.read(text, [Concept("time", *m.span()) for m in re.finditer(r"\d:00", text)])
    corrections = Corrections(SimpleNamespace(values=values, language=language))
    assert [concept.value for concept in corrections.applied(text, found, NOW)] == times
