from datetime import datetime

import pytest

NOW = datetime(2027, 1, 2, 9)
FROM_MAY = {"language": "fr", "intent": "book", "slots": {"date": "2027-05-10"}}


def stay(first, last):
    return {"date": {"from": f"2027-{first}", "to": f"2027-{last}"}}


@pytest.mark.parametrize(
    ("text", "asked", "slots"),
    [
        ("siamo 2 adulti e 2 bambini", (), {}),
        ("deux adultes et un enfant", "people", {}),
        ("deux adultes et une chambre", (), {"people": "2"}),
        ("à deux", "people", {"people": "2"}),
        ("alle 8", "people", {"arrival_time": "08:00"}),
        ("deux semaines", "nights", {"nights": "14"}),
        ("vorrei restare una settimana a Roma", (), {"city": "Roma", "nights": "7"}),
        ("3notti a Roma per 2persone", (), {"city": "Roma", "nights": "3", "people": "2"}),
        ("un hôtel à 2 km du centre de Nice", (), {"city": "Nice"}),
        ("entre 80 et 120 euros", (), {"price": {"from": "80 EUR", "to": "120 EUR"}}),
        ("80-120€", "price", {"price": {"from": "80 EUR", "to": "120 EUR"}}),
        ("une chambre pour 2 à 120 euros", (), {"people": "2", "price": "120 EUR"}),
        ("arrivo lunedì 11 alle 10", (), {"arrival_time": "10:00", "date": "2027-01-11"}),
        ("vorrei prenotare il 10 maggio e riparto il giorno dopo", (), stay("05-10", "05-11")),
        ("on arrive le 14 et on repart le 16 février", (), stay("02-14", "02-16")),
        ("arrivo venerdì 15 e parto lunedì", (), stay("01-15", "01-18")),
        ("D'Angelo", "guest", {"guest": "D'Angelo"}),
        ("Jean-Pierre Le Gall", "guest", {"guest": "Jean-Pierre Le Gall"}),
    ],
)
def test_a_value_is_what_the_words_around_it_make_it(interpreter, text, asked, slots):
    assert interpreter.tag(text, NOW, state={}, asked=asked)["state"]["slots"] == slots


@pytest.mark.parametrize("text", ["siamo in 5", "on sera 4 finalement"])
def test_a_mere_number_is_no_day_or_hour(interpreter, text):
    slots = interpreter.tag(text, NOW, frame=True)["frame"]["slots"]
    assert set(slots) <= {"people"}


@pytest.mark.parametrize(
    ("text", "slots"),
    [
        ("jusqu'au 15", stay("05-10", "05-15")),
        ("fino al 2", stay("05-10", "06-02")),
        ("jusqu'à vendredi", stay("05-10", "05-14")),
        ("plutôt le 12", {"date": "2027-05-12"}),
        ("le lendemain", {"date": "2027-05-11"}),
        ("plutôt demain", {"date": "2027-01-03"}),
        ("plutôt le 3 avril", {"date": "2027-04-03"}),
        # Of May, of June or of January.
        ("plutôt le 4", FROM_MAY["slots"]),
    ],
)
def test_a_date_counts_from_the_dialogues(interpreter, text, slots):
    assert interpreter.tag(text, NOW, state=FROM_MAY, asked="date")["state"]["slots"] == slots


@pytest.mark.parametrize("held", ["2027-13-45", 7, None, [["9999-12-31"]]])
def test_any_date_in_the_callers_state_is_borne(interpreter, held):
    state = {"slots": {"date": held}}
    answer = interpreter.tag("jusqu'au 3 mai", NOW, state=state, asked="date")
    assert answer["frame"]["slots"] == {"date": "2027-05-03"}
