import json
import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path

import pytest
from prometheus_client.parser import text_string_to_metric_families

from sluport.cli.server.messages import Answer
from sluport.pipelines import api

JSON = {"Content-Type": "application/json"}


def connect(url):
    return closing(HTTPConnection(url.removeprefix("http://"), timeout=30))


def call(url, path, body=None, headers=JSON):
    content = json.dumps(body) if isinstance(body, dict) else body
    with connect(url) as connection:
        connection.request("GET" if body is None else "POST", path, content, headers)
        response = connection.getresponse()
        return response.status, json.loads(response.read())


def test_the_caller_holds_the_state(url):
    status, first = call(url, "/parse", {"text": "deux nuits à Rome"})
    assert (status, first["formal"]) == (200, 'book(city="Roma", nights=2)')
    assert Answer.model_validate(first).model_dump() == first
    _, second = call(url, "/parse", {"text": "tre", "state": first["state"], "asked": "people"})
    slots = {"city": "Roma", "nights": "2", "people": "3"}
    assert second["state"] == {"language": "it", "intent": "book", "slots": slots}
    assert call(url, "/parse", {"text": "deux nuits à Rome"})[1] == first


def test_a_batch_answers_as_single_requests_do(url):
    dated = {"text": "arrivo domani", "reference_time": "2026-03-01T09:00"}
    _, batch = call(url, "/parse/batch", {"turns": [dated, "deux nuits"] * 100})
    singles = [call(url, "/parse", turn)[1] for turn in (dated, {"text": "deux nuits"})]
    assert batch == {"answers": singles * 100}
    assert singles[0]["frame"]["slots"] == {"date": "2026-03-02"}
    assert call(url, "/parse/batch", {"turns": []}) == (200, {"answers": []})


def test_rasa_clients_get_what_its_specification_requires(url):
    # Rasa's own example is a curl with no content type.
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    request = {"text": "due notti, a nome Rossi", "message_id": "b28"}
    status, result = call(url, "/model/parse?token=x", request, form)
    assert (status, result["text"]) == (200, request["text"])
    keys = ("entity", "start", "end", "value")
    found = [tuple(entity[key] for key in keys) for entity in result["entities"]]
    assert found == [("nights", 0, 9, "2"), ("guest", 18, 23, "Rossi")]
    assert all(0 < entity["confidence"] <= 1 for entity in result["entities"])
    assert result["intent_ranking"][0] == result["intent"]
    assert (result["intent"]["name"], 0 < result["intent"]["confidence"] <= 1) == ("book", True)
    assert call(url, "/model/parse", {"text": ""})[1]["intent"]["name"] == "nlu_fallback"
    assert call(url, "/model/parse", {"text": "/affirm"})[1]["intent"]["name"] == "affirm"
    status, error = call(url, "/model/parse", {})
    assert (status, error["code"], error["status"]) == (400, 400, "failure")
    assert (error["reason"], error["message"]) == ("BadRequest", "`text` is missing; add it")


DEEP = '{"text": "a", "state": {"slots": ' + '{"a":' * 200 + '"b"' + "}" * 202


@pytest.mark.parametrize(
    ("path", "body", "status", "cause"),
    [
        ("/parse", "{", 400, "not valid JSON"),
        ("/parse", b'{"text": "caf\xe9"}', 400, "UTF-8"),
        ("/parse", "[" * 100_000, 400, "JSON"),
        ("/parse", "", 422, "not a JSON object"),
        ("/parse", "[1]", 422, "not a JSON object"),
        ("/parse", '{"text": NaN}', 422, "`text`"),
        ("/parse", '{"text": "\\ud800"}', 422, "nicode"),
        ("/parse", {"txet": "a"}, 422, "did you mean 'text'"),
        ("/parse", {"text": "a" * 5001}, 422, "5000 characters"),
        ("/parse", {"text": "a", "language": "de"}, 422, "use one of it, fr"),
        ("/parse", {"text": "a", "asked": "night"}, 422, "did you mean 'nights'"),
        ("/parse", {"text": "a", "asked": 3}, 422, "`asked`"),
        ("/parse", {"text": "a", "reference_time": "soon"}, 422, "`reference_time`"),
        ("/parse", {"text": "a", "state": {"slots": {"a": [None]}}}, 422, "`state.slots`"),
        ("/parse", DEEP, 422, "deeper than the limit"),
        ("/parse/batch", {"turns": ["a"] * 1001}, 422, "at most 1000"),
        ("/parse/batch", {"turns": ["a", {"text": "a", "language": "de"}]}, 422, "`turns.1`"),
        ("/parse", {"text": "a" * 2**20}, 413, "over the limit"),
        ("/parse", iter([b" " * 2**16] * 17), 413, "over the limit"),
        ("/parse", None, 405, "/docs"),
        ("/static/..%2fapp.py", None, 404, "/docs"),
    ],
    ids=lambda value: str(value)[:24] if isinstance(value, str | int) else "",
)
def test_a_bad_request_is_told_its_cause(url, path, body, status, cause):
    got, problem = call(url, path, body)
    assert (got, cause in problem["detail"]) == (status, True), problem
    assert len(problem["detail"]) < 400


def test_other_types_and_endless_headers_are_refused(url):
    assert call(url, "/parse", "<a/>", {"Content-Type": "text/xml"})[0] == 415
    with connect(url) as connection:
        connection.request("GET", "/health", headers={"Cookie": "a" * 70_000})
        assert connection.getresponse().status == 400


@pytest.mark.parametrize(
    ("host", "status"),
    [("localhost:1", 200), ("[::1]:1", 200), ("NLU.test", 200), ("127.0.0.1.rebound.test", 403)],
)
def test_only_known_host_names_are_answered(url, host, status):
    assert call(url, "/health", headers={"Host": host})[0] == status


def test_one_callers_mistake_does_not_reach_another(url):
    bodies = [{"text": "due notti", "language": code} for code in ("it", "de", "fr")] * 40
    with ThreadPoolExecutor(8) as pool:
        replies = list(pool.map(lambda body: call(url, "/parse", body), bodies))
    expected = [(200, "it"), (422, None), (200, "fr")] * 40
    assert [(status, reply.get("language")) for status, reply in replies] == expected


def test_a_port_in_use_is_one_line(url, bilingual, sluport):
    done = sluport("serve", bilingual, "--port", url.rpartition(":")[2], status=2)
    assert "give another --host or --port" in done.stderr


@pytest.mark.parametrize("name", [pytest.param("live", marks=pytest.mark.slow), "live.zip"])
def test_a_new_model_is_taken_up_and_a_damaged_one_is_not(
    serving, ported, bilingual, tmp_path, name
):
    live = tmp_path / name
    api.export(ported, live)
    with serving(live, "--interval", "0.05") as url:

        def parse_until(holds):
            deadline = time.monotonic() + 60
            while not holds(call(url, "/health")[1]):
                assert call(url, "/parse", {"text": "due", "asked": "nights"})[0] == 200
                assert time.monotonic() < deadline

        with ThreadPoolExecutor(2) as pool:
            callers = [pool.submit(parse_until, lambda h: "fr" in h["languages"]) for _ in range(2)]
            api.export(bilingual, live)
            assert [caller.result() for caller in callers] == [None, None]
        live.rename(tmp_path / "gone")
        live.write_text("not a model")
        parse_until(lambda health: health["stale"])
        assert call(url, "/parse", {"text": "deux", "asked": "nights"})[1]["language"] == "fr"


def scrape(url, name, **labels):
    with connect(url) as connection:
        connection.request("GET", "/metrics")
        families = text_string_to_metric_families(connection.getresponse().read().decode())
    samples = (sample for family in families for sample in family.samples if sample.name == name)
    return sum(sample.value for sample in samples if labels.items() <= sample.labels.items())


def test_metrics_count_requests_and_turns(url):
    requests = "sluport_request_duration_seconds_count"

    def counts():
        return [
            scrape(url, "sluport_turns_total", language="it", intent="book"),
            scrape(url, "sluport_out_of_scope_turns_total"),
            scrape(url, requests, route="/parse/batch", status="200"),
            scrape(url, requests, route="other", status="404"),
        ]

    before = counts()
    call(url, "/parse/batch", {"turns": ["due notti a Roma", "due notti a Roma", ""]})
    call(url, "/a-secret")
    assert [after - first for first, after in zip(before, counts(), strict=True)] == [2, 1, 1, 1]
    assert not scrape(url, requests, route="/a-secret")
    assert scrape(url, "sluport_workers", version=call(url, "/health")[1]["version"]) == 1


def workers_of(pid):
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return [int(c) for c in children if b"spawn_main" in Path(f"/proc/{c}/cmdline").read_bytes()]


def wait_until(holds):
    deadline = time.monotonic() + 90
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.1)


@pytest.mark.slow
def test_workers_share_a_port_and_their_metrics_and_are_replaced(
    serving, url, bilingual, sluport, tmp_path, monkeypatch
):
    api.export(bilingual, model := tmp_path / "model.zip")
    (scratch := tmp_path / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch))
    turn = {"text": "due notti a Roma"}
    with serving(model, "--workers", "2") as shared:
        assert [call(shared, "/parse", turn) for _ in range(20)] == [call(url, "/parse", turn)] * 20
        assert {scrape(shared, "sluport_turns_total") for _ in range(8)} == {20}
        sluport("serve", model, "--workers", "2", "--port", shared.rpartition(":")[2], status=2)

        first, second = workers_of(shared.server.pid)
        os.kill(first, signal.SIGKILL)
        wait_until(lambda: not Path(f"/proc/{first}").exists())
        assert [call(shared, "/parse", turn)[0] for _ in range(10)] == [200] * 10
        wait_until(lambda: len(workers_of(shared.server.pid)) == 2)
        wait_until(lambda: scrape(shared, "sluport_workers") == 2)
        assert scrape(shared, "sluport_turns_total") == 30
    assert not Path(f"/proc/{second}").exists()
    assert not list(scratch.iterdir())


@pytest.mark.slow
def test_workers_end_with_a_supervisor_that_was_killed(serving, ported, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    with serving(ported, "--workers", "2") as url:
        url.server.kill()
    with pytest.raises(ConnectionError):
        call(url, "/health")


def test_workers_tell_a_mistake_once(tmp_path, sluport):
    done = sluport("serve", tmp_path / "none", "--workers", "2", "--port", "0", status=2)
    assert len(done.stderr.splitlines()) == 1


def test_a_model_without_examples_offers_a_text_that_it_understands(serving, tmp_path):
    said = {
        "greet": ["hallo", "guten Tag", "hallo du"],
        "thank": ["danke", "danke dir", "vielen Dank"],
    }
    rows = (
        {"text": text, "intent": name, "language": "de"} for name in said for text in said[name]
    )
    (tmp_path / "de.jsonl").write_text("\n".join(map(json.dumps, rows)))
    api.train([tmp_path / "de.jsonl"], tmp_path / "model")
    with serving(tmp_path / "model") as url:
        answer = call(url, "/parse", {"text": call(url, "/about")[1]["sample"]})[1]
    assert answer["intent"] in said
