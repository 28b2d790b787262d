"""What is sent, how often, and what it may cost."""

import json
import pickle
import random
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from email.utils import formatdate
from itertools import pairwise

import pytest

from sluport.engines.corpus.sampling import filled
from sluport.engines.translation.external import buyer
from sluport.engines.translation.external.client import retry_after
from sluport.engines.translation.external.order import Order
from sluport.schemas.errors import DamagedError, UserError
from sluport.schemas.storage import locks
from sluport.schemas.turn import Concept, Turn

TURNS = [Turn(str(n), "en", f"room {n:03} now", (Concept("room", 5, 8),)) for n in range(12)]
SHOUTED = [turn.text.upper() for turn in TURNS]
LENGTH = 12


def texts(turns):
    return [turn.text for turn in turns]


def answering(status, body=None, **headers):
    named = {name.replace("_", "-"): value for name, value in headers.items()}
    return lambda request: request.reply(status, body, named)


def test_each_wording_is_bought_once(paid, service):
    found = paid(batch=5).translate([*TURNS, replace(TURNS[0], id="x", text="Room 000 now!")])
    assert texts(found) == [*SHOUTED, SHOUTED[0]]
    assert {turn.concepts for turn in found} == {TURNS[0].concepts}
    assert sorted(len(request.texts) for request in service.requests) == [2, 5, 5]

    moved = [replace(turn, id=f"line {at}") for at, turn in enumerate(reversed(TURNS))]
    later = paid(batch=3, budget=999, timeout=9, url=f"{service.url}/moved")
    assert texts(later.translate([Turn("new", "en", "hello"), *moved])) == ["HELLO", *SHOUTED[::-1]]
    assert len(service.translated) == 13
    paid(edition=2).translate(TURNS[:1])
    assert len(service.translated) == 14


def test_the_budget_holds_over_all_runs(paid, service):
    assert texts(paid(budget=5 * LENGTH + 3, batch=2).translate(TURNS)) == SHOUTED[:5] + [""] * 7
    assert texts(paid(budget=5 * LENGTH + 3).translate(TURNS[5:])) == [""] * 7
    assert texts(paid(budget=7 * LENGTH).translate(TURNS)) == SHOUTED[:7] + [""] * 5
    assert len(service.translated) == 7


@pytest.mark.parametrize("store", ["disk", "memory"])
def test_runs_at_the_same_time_share_purchases_and_budget(
    deepl, service, tmp_path, store, monkeypatch
):
    monkeypatch.setattr(locks, "LEASE_SECONDS", 3)
    output = f"{'memory:/' * (store == 'memory')}{tmp_path}/out"

    def run(turns):
        deepl(batch=2, budget=10 * LENGTH, output=output).buy(turns)

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(run, [TURNS, TURNS[::-1], TURNS]))
    assert len(service.translated) == len(set(service.translated)) == 10


@pytest.mark.slow
def test_a_lease_outlasts_slow_work_and_not_a_dead_holder(tmp_path, monkeypatch):
    monkeypatch.setattr(locks, "LEASE_SECONDS", 1.5)
    folder = f"memory:/{tmp_path}"

    def enter():
        with locks.locked(folder):
            return time.monotonic()

    with ThreadPoolExecutor() as pool:
        with locks.locked(folder):
            second = pool.submit(enter)
            time.sleep(2)
            ended = time.monotonic()
        assert second.result() > ended
    monkeypatch.setattr(locks.files, "write_bytes", lambda *_: None)
    with locks.locked(folder) as check:
        check()
        enter()
        with pytest.raises(UserError, match="taken over"):
            check()


def test_a_kill_loses_only_the_request_on_its_way(outside, tmp_path):
    (tmp_path / "engine.sh").write_text(
        "tee -a seen | tr a-z A-Z\nif [ $(wc -l < seen) = 8 ]; then kill -9 $PPID; fi\n"
    )
    translator = outside(kind="command", command="sh engine.sh", batch=4)
    main = "import pickle, sys; one, turns = pickle.load(sys.stdin.buffer); one.buy(turns)"
    given = pickle.dumps((translator, TURNS))
    assert subprocess.run([sys.executable, "-c", main], input=given, check=False).returncode == -9
    assert texts(translator.translate(TURNS)) == SHOUTED
    assert (tmp_path / "seen").read_text().splitlines() == texts(TURNS[:8] + TURNS[4:])
    assert translator.purchases.characters == 16 * LENGTH


@pytest.mark.parametrize(("seconds", "kept"), [(0.2, 4), (60, 0)])
def test_ctrl_c_waits_a_little_for_an_answer(outside, monkeypatch, seconds, kept):
    monkeypatch.setattr(buyer, "GRACE_SECONDS", 0.3 if not kept else 10)
    command = ["sh", "-c", f"sleep 0.1; kill -INT $PPID; sleep {seconds}; cat"]
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        outside(kind="command", command=command, batch=4).buy(TURNS)
    signal.signal(signal.SIGINT, previous)
    purchases = outside(kind="command", command=command).purchases
    assert (len(purchases.answers), purchases.characters) == (kept, 4 * LENGTH)


def test_all_requests_wait_as_long_as_the_service_asks(paid, service):
    service.script = [answering(429, Retry_After="0.3"), answering(503)]
    translator = paid(batch=3)
    assert texts(translator.translate(TURNS)) == SHOUTED
    assert service.requests[1].began - service.requests[0].began >= 0.3
    assert len(service.requests) == 6
    assert paid().purchases.characters == translator.purchases.characters == 12 * LENGTH


def test_retry_after_in_each_form():
    assert retry_after({"retry-after": "120"}) == 120
    assert retry_after({"retry-after": "1", "retry-after-ms": "250"}) == 0.25
    assert 28 < retry_after({"retry-after": formatdate(time.time() + 30, usegmt=True)}) <= 30
    assert retry_after({"retry-after": "soon"}) is retry_after({}) is None


def test_requests_keep_to_the_rate(deepl, service):
    began = time.monotonic()
    deepl(batch=2, concurrency=6, requests_per_minute=1200).buy(TURNS)
    times = sorted(request.began for request in service.requests)
    assert len(times) == 6
    assert all(at - began >= 0.05 * place for place, at in enumerate(times))


def test_deepl_gets_no_more_than_it_takes(deepl, service):
    long = [Turn(str(n), "ja", f"{n}{'あ' * 4000}") for n in range(12)]
    short = [Turn(f"s{n}", "ja", f"a {n}") for n in range(120)]
    deepl(batch=1000).buy(long + short)
    assert len(service.translated) == 132
    assert max(len(request.texts) for request in service.requests) == 50
    assert max(int(request.headers["Content-Length"]) for request in service.requests) <= 2**17


@pytest.mark.parametrize(
    ("answer", "requests", "told"),
    [
        (answering(401, {"message": "sk-very-s…"}), 1, "refused the key in TEST_KEY"),
        (answering(403), 1, "refused the key in TEST_KEY"),
        (answering(404, {"message": "no\nsk-very-secret"}), 1, r"HTTP 404 \(no \[hidden\]\)"),
        (answering(456), 1, "quota .* is used up"),
        (answering(307, Location="/elsewhere"), 1, "redirects are not followed"),
        (answering(429, Retry_After="7200"), 1, "a pause of 120 minutes"),
        (answering(429), 8, "HTTP 429"),
        (answering(500), 3, "HTTP 500"),
        (answering(400, {"message": "no such language"}), 12, "no such language"),
    ],
)
def test_a_refusal_is_one_line_and_costs_nothing(paid, service, answer, requests, told):
    service.usual = answer
    with pytest.raises(UserError, match=told) as raised:
        paid(batch=4).buy(TURNS)
    assert "sk-very" not in str(raised.value)
    assert len(service.requests) == requests
    assert paid().purchases.characters == 0


def test_a_dead_endpoint_costs_nothing(paid):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unused.getsockname()[1]}"
        with pytest.raises(UserError, match=rf"^{url} cannot be reached \(.*refused\)"):
            paid(url=url).buy(TURNS)
    assert paid().purchases.characters == 0


@pytest.mark.parametrize(
    ("answer", "timeout", "told"),
    [
        (lambda request: time.sleep(5), 0.3, "no answer in 0.3 s"),
        (answering(200, "<html>Welcome</html>"), 60, "does not answer as this kind"),
    ],
)
def test_what_may_have_been_charged_is_counted_and_not_sent_again(
    paid, service, answer, timeout, told
):
    service.usual = answer
    with pytest.raises(UserError, match=told):
        paid(batch=4, timeout=timeout).buy(TURNS)
    assert len(service.requests) <= 1
    assert paid().purchases.characters == 4 * LENGTH


def test_a_dropped_connection_is_tried_again_within_the_budget(paid, service):
    service.script = [lambda request: None]
    found = paid(batch=4, concurrency=1, budget=12 * LENGTH).translate(TURNS)
    assert texts(found) == SHOUTED[:8] + [""] * 4


def test_a_refused_turn_takes_no_other_with_it(paid, service):
    service.usual = lambda r: r.reply(400) if "005" in str(r.texts) else r.translate()
    assert texts(paid().translate(TURNS)) == [*SHOUTED[:5], "", *SHOUTED[6:]]
    assert len(service.translated) == 11
    asked, later = len(service.requests), paid()
    later.buy(TURNS)
    assert (len(service.requests), later.purchases.characters) == (asked, 11 * LENGTH)


def test_a_service_that_begins_to_refuse_everything_loses_no_turn(deepl, service):
    turns = [Turn(str(n), "en", f"turn {n}") for n in range(60)]
    service.script = [service.usual, *[answering(400, {"message": "low credit"})] * 30]
    with pytest.raises(UserError, match="low credit"):
        deepl(batch=4, concurrency=1).buy(turns)
    assert all(texts(deepl().translate(turns)))


@pytest.mark.parametrize("key", ["", "two words", "café"])
def test_a_missing_or_malformed_key_is_told_without_showing_it(paid, service, monkeypatch, key):
    monkeypatch.setenv("TEST_KEY", key)
    with pytest.raises(UserError, match=r"^TEST_KEY (is not set|holds spaces)"):
        paid().buy(TURNS)
    assert not service.requests


def test_the_record_of_version_1_is_read_with_no_engine_at_hand(outside, tmp_path):
    """Its folder's name, its keys and its checksum are all a stored format."""
    folder = tmp_path / "out/bought/en_fr/deepl-3d506f3d69820574ce88"
    folder.mkdir(parents=True)
    (folder / "desktop.ini").write_text("")
    path = folder / "20260101-120000-0000a1b2c3d4e5f.json"
    turn = {"key": "t6b1ff36554f82f4b", "source": "room <c1>000</c1> now", "tags": True}
    record = {
        "format": 1,
        "engine": {"kind": "deepl"},
        "characters": 12,
        "turns": [turn | {"translation": "chambre <c1>0</c1>"}],
        "billed": {"characters": 12},
        "checksum": "af67a6438b5eaea2f15e",
    }
    path.write_text(json.dumps(record))
    found = outside(kind="deepl").recall(TURNS[0])
    assert (found.text, found.concepts) == ("chambre 0", (Concept("room", 8, 9),))

    path.write_text(json.dumps(record | {"characters": 0}))
    with pytest.raises(DamagedError, match="its turns are then bought again"):
        outside(kind="deepl").recall(TURNS[0])
    path.write_text(json.dumps(record | {"format": 2}))
    with pytest.raises(UserError, match="upgrade sluport"):
        outside(kind="deepl").recall(TURNS[0])


def test_an_order_is_bounded_and_the_same_however_the_corpus_is_split():
    turns = [Turn(f"{n:04}", "en", f"turn {n % 900}{'!' * (n // 900)}") for n in range(1200)]
    manual = {turn.id for turn in turns[300:800]}
    whole = filled(Order(2000, manual), turns)
    assert 390 < sum(len(turn.text) for turn in whole.turns() if turn.id in manual) <= 400
    assert 2000 <= sum(len(turn.text) for turn in whole.turns()) < 3000
    assert not whole.is_whole
    ample = filled(Order(10**6, manual), turns)
    assert ample.is_whole
    assert len(ample.turns()) == 300 + 400

    random.Random(0).shuffle(turns)
    first, *others = (
        filled(Order(2000, manual), turns[a:b]) for a, b in pairwise((0, 7, 600, 1200))
    )
    assert first.merge(others[1]).merge(others[0]).turns() == whole.turns()
