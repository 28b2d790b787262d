"""What the service takes and gives. The OpenAPI description is made from these."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from sluport.engines.understanding.utterance import Utterance
from sluport.schemas.errors import UserError
from sluport.schemas.limits import MAX_NESTING, MAX_TEXT_CHARACTERS
from sluport.schemas.settings.table import Table

MAX_TURNS = 1_000
_MAX_ASKED = 16
# A level of concepts can give a list, a group, another list, a frame and its slots.
_MAX_DEPTH = 5 * MAX_NESTING


def _slot_value(value: Any, depth: int = 0) -> Any:
    if depth > _MAX_DEPTH:
        raise ValueError(f"the slots nest deeper than the limit of {_MAX_DEPTH}")
    if isinstance(value, dict):
        filled = ((slot, part) for slot, part in value.items() if part is not None)
        return {_slot_value(slot): _slot_value(part, depth + 1) for slot, part in filled}
    if isinstance(value, list):
        return [_slot_value(item, depth + 1) for item in value]
    if type(value) not in (str, int, float):
        raise ValueError("a slot holds a string, a number, a list or an object")
    return str(value)


Slots = Annotated[dict[str, Any], AfterValidator(_slot_value)]
Name = Annotated[str, Field(max_length=200)]
Text = Annotated[str, Field(max_length=MAX_TEXT_CHARACTERS, examples=["due notti a Roma"])]


class Strict(Table):
    # FastAPI warns about a body whose model is built late.
    model_config = ConfigDict(defer_build=False)


class State(Strict):
    """What the dialogue has said so far."""

    language: Name | None = None
    intent: Name | None = None
    slots: Slots = Field(default_factory=dict)


class Circumstances(Strict):
    """What the caller knows about a turn."""

    language: Name | None = Field(
        default=None, description="By default, the likeliest that is loaded."
    )
    state: State | None = Field(
        default=None, description="The `state` of the dialogue's last answer."
    )
    asked: Name | Annotated[list[Name], Field(max_length=_MAX_ASKED)] | None = Field(
        default=None, description="The slot or slots that the system has just asked for."
    )
    offered: Slots | None = Field(default=None, description="The values that it has just proposed.")
    reference_time: datetime | None = Field(
        default=None, description='What "tomorrow" counts from.'
    )

    def utterance(self, text: str) -> Utterance:
        state = None if self.state is None else vars(self.state)
        asked = self.asked or ()
        return Utterance(text, self.language, state, asked, self.offered, self.reference_time)


class Request(Circumstances):
    text: Text


def _as_request(given: Any) -> Any:
    return {"text": given} if isinstance(given, str) else given


class Requests(Strict):
    turns: list[
        Annotated[Request, BeforeValidator(_as_request, json_schema_input_type=Request | str)]
    ] = Field(max_length=MAX_TURNS, description="Texts or requests, each independent of the rest.")


class Span(BaseModel):
    """A concept. Offsets count Unicode code points, and `end` is exclusive."""

    name: str
    start: int
    end: int
    text: str
    value: str | None
    confidence: float | None = Field(description="Null where the question decided the concept.")


class Frame(BaseModel):
    intent: str | None
    slots: dict[str, Any]


class RankedIntent(BaseModel):
    name: str
    confidence: float


class Answer(BaseModel):
    text: str
    language: str | None = Field(description="Null for a turn in none of the loaded languages.")
    intent: str | None
    out_of_scope: bool = Field(description="If true, the frame and the state take nothing.")
    concepts: list[Span]
    intent_confidence: float | None
    intent_ranking: list[RankedIntent] = Field(description="The likeliest intents, best first.")
    scope_score: float | None = Field(description="How like the training turns this one is.")
    languages: dict[str, float] = Field(description="The probability of each loaded language.")
    frame: Frame
    formal: str = Field(description="The frame on one line.")
    state: State = Field(description="To send with the dialogue's next turn.")


class Answers(BaseModel):
    answers: list[Answer]


class Health(BaseModel):
    status: str
    languages: list[str]
    version: str = Field(description="Changes when a new model is taken up.")
    stale: bool = Field(description="Whether a newer model failed to load; the log says why.")


class About(BaseModel):
    languages: list[str]
    slots: list[str] = Field(description="What `asked` may name.")
    examples: list[str]
    sample: str = Field(description="The first example, or else a word that is understood.")
    version: str = Field(description="Changes when a new model is taken up.")


class Problem(BaseModel):
    detail: str


def explain(faults: Sequence[Mapping[str, Any]]) -> UserError:
    """The first thing wrong with a request, without the request itself."""
    first = faults[0]
    if first["type"] == "json_invalid":
        return UserError(f"the request is not valid JSON: {first['ctx']['error']}")
    # A union's error ends with the name of the type that was tried.
    path = [str(part) for part in first["loc"] if part != "body" and "-" not in str(part)]
    message = first["msg"].removeprefix("Value error, ")[:300]
    if not path and first["type"] != "value_error":
        return UserError("the request is not a JSON object", 'send one such as {"text": "..."}')
    if first["type"] == "missing":
        return UserError(f"`{'.'.join(path)}` is missing", "add it")
    return UserError(f"`{'.'.join(path)}`: {message}" if path else message)
