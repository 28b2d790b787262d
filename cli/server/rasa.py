"""Answers and errors in the shapes of Rasa's HTTP API."""

import json
import re
from collections import Counter
from collections.abc import Container
from contextlib import suppress
from http import HTTPStatus
from typing import Any

from pydantic import BaseModel, Field

from sluport.cli.server.messages import RankedIntent, Text
from sluport.schemas.entities import entity_of
from sluport.schemas.version import build

PATH = "/model/parse"
FALLBACK = "nlu_fallback"
# What a button sends: `/inform@0.9{"city": "Rome"}`.
_PAYLOAD = re.compile(r"/\s*([\w./-]+)\s*(?:@([0-9.]+))?(\{.+\})?")
Result = dict[str, Any]


class RasaRequest(BaseModel):
    """Other keys, such as `message_id`, are passed over."""

    text: Text


class RasaEntity(BaseModel):
    """A payload's entity has no confidence, and its value is any JSON."""

    entity: str
    role: str | None = None
    group: str | None = None
    start: int
    end: int
    value: Any
    confidence: float | None = None
    confidence_entity: float | None = None
    confidence_role: float | None = None
    confidence_group: float | None = None
    extractor: str


class RasaResult(BaseModel):
    text: str
    intent: RankedIntent
    intent_ranking: list[RankedIntent]
    entities: list[RasaEntity]
    language: str | None = None
    response_selector: dict[str, Any] | None = Field(
        default=None, description="For a retrieval intent, such as `faq/ask_name`."
    )


class RasaProblem(BaseModel):
    version: str
    status: str
    reason: str
    message: str
    code: int


def payload(text: str) -> Result | None:
    """The answer to a button's payload, which no model reads. None for any other text."""
    if not (match := _PAYLOAD.fullmatch(text.strip())):
        return None
    confidence, given = 0.0, {}
    # Rasa too goes on without a part that it cannot read.
    with suppress(ValueError):
        confidence = min(float(match[2] or 1), 1.0)
    with suppress(ValueError, RecursionError):
        json.dumps(parsed := json.loads(match[3] or "{}"), allow_nan=False)
        given = parsed
    place = {"start": match.start(3), "end": match.end(3), "extractor": "RegexMessageHandler"}
    entities = [
        {"entity": name, "value": value, **place}
        for name, values in given.items()
        for value in (values if isinstance(values, list) else [values])
    ]
    intent = {"name": match[1], "confidence": confidence}
    return {"text": match[0], "intent": intent, "intent_ranking": [intent], "entities": entities}


def _entity(concept: dict[str, Any]) -> dict[str, Any]:
    parts = {key: name for key, name in entity_of(concept["name"])._asdict().items() if name}
    return {
        **parts,
        "start": concept["start"],
        "end": concept["end"],
        "value": concept["text"] if concept["value"] is None else concept["value"],
        # Rasa's specification has the first name, and its own extractors write the others.
        "confidence": concept["confidence"],
        **{f"confidence_{key}": concept["confidence"] for key in parts},
        "extractor": "sluport",
    }


def _response_selector(name: str, ranking: list[dict[str, Any]]) -> dict[str, Any]:
    """Which of the bot's responses the retrieval intent `name` asks for."""
    own = [each for each in ranking if each["name"].startswith(f"{name}/")]
    total = sum(each["confidence"] for each in own) or 1.0
    keys = [{"intent_response_key": e["name"], "confidence": e["confidence"] / total} for e in own]
    response = keys[0] | {"utter_action": f"utter_{own[0]['name']}"}
    return {"all_retrieval_intents": [name], name: {"response": response, "ranking": keys}}


def result(answer: dict[str, Any], of_kinds: Container[str] = ()) -> Result:
    """A concept `of_kinds` with no value is left out: its words would fill a slot for a date."""
    concepts = [
        c for c in answer["concepts"] if c["value"] is not None or c["name"] not in of_kinds
    ]
    # Rasa calls `faq/ask_name` and `faq/ask_price` one intent, `faq`.
    merged: Counter[str] = Counter()
    for each in answer["intent_ranking"]:
        merged[each["name"].partition("/")[0]] += each["confidence"]
    ranking = [
        {"name": name, "confidence": round(min(p, 1), 4)} for name, p in merged.most_common()
    ]
    if answer["out_of_scope"]:
        best = max(merged.values(), default=0.0)
        ranking.insert(0, {"name": FALLBACK, "confidence": round(max(best, 1 - best), 4)})
    intent: dict[str, Any] = ranking[0] if ranking else {"name": "", "confidence": 0.0}
    found = {
        "text": answer["text"],
        "intent": intent,
        "intent_ranking": ranking,
        "entities": [_entity(concept) for concept in concepts],
        "language": answer["language"],
    }
    if any(each["name"].startswith(f"{intent['name']}/") for each in answer["intent_ranking"]):
        found["response_selector"] = _response_selector(intent["name"], answer["intent_ranking"])
    return found


def problem(status: int, message: str) -> dict[str, Any]:
    reason = HTTPStatus(status).phrase.replace(" ", "")
    failure = {"version": build(), "status": "failure", "reason": reason}
    return {**failure, "message": message, "code": status}
