"""Composing a turn's intent, concepts and values into a frame, and writing that on one line."""

import json
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import Any, NamedTuple

from sluport.schemas.formats.trees import INTENT
from sluport.schemas.settings.frames import FrameSettings, Role
from sluport.schemas.turn import Concept

# By slot: a string, a list, the parts of a group or a range, or a frame of its own.
Slots = dict[str, Any]
Frame = dict[str, Any]

_AMOUNT = re.compile(r"(-?\d+(?:\.\d+)?)( \w+)?")
_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_BARE_NAME = re.compile(r"[^\W\d][\w.:-]*")
_BARE_NUMBER = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?")


class _Node(NamedTuple):
    concept: Concept
    children: list["_Node"]


class _Mention(NamedTuple):
    slot: str
    value: Any
    start: int
    end: int


def compose(
    text: str,
    intent: str | None,
    concepts: Sequence[Concept],
    rules: FrameSettings,
    asked: Sequence[str] = (),
) -> Slots:
    """The slots of a turn. A concept that fits several roles takes one that was `asked` for."""
    enclosing = [_Node(Concept("", 0, len(text) + 1), [])]
    for concept in concepts:
        while enclosing[-1].concept.end <= concept.start:
            enclosing.pop()
        enclosing[-1].children.append(node := _Node(concept, []))
        enclosing.append(node)
    return _slots(text, intent, enclosing[0].children, rules, asked)


def concepts_of(slot: str, rules: FrameSettings) -> list[str]:
    """The names of the concepts that can fill a slot or a group; its own may be no concept's."""
    return [
        concept
        for member in rules.groups.get(slot, (slot,))
        for concept in (member, *(r.concept for r in rules.roles if r.slot == member))
    ]


def _slots(
    text: str,
    intent: str | None,
    nodes: Sequence[_Node],
    rules: FrameSettings,
    asked: Sequence[str] = (),
) -> Slots:
    mentions = [
        _Mention(slot, _value(text, intent, node, rules), node.concept.start, node.concept.end)
        for slot, node in _cast(intent, nodes, rules, asked)
    ]
    for group, members in rules.groups.items():
        inside = [mention for mention in mentions if mention.slot in members]
        mentions = [mention for mention in mentions if mention.slot not in members] + [
            _Mention(group, _gather(each, rules), each[0].start, each[-1].end)
            for each in _instances(inside, rules)
        ]
    return _gather(mentions, rules)


def _cast(
    intent: str | None, nodes: Sequence[_Node], rules: FrameSettings, asked: Sequence[str]
) -> list[tuple[str, _Node]]:
    """(slot, concept) for each concept that stays in the frame."""
    names = [node.concept.name for node in nodes]
    cast: dict[int, str] = {}
    for index, (concept, _) in enumerate(nodes):
        name, before = concept.name, nodes[index - 1].concept if index else None
        roles = [role for role in rules.roles if role.concept == name]
        role = next(
            (r for r in roles if _holds(r, intent, before, names[: index + 1].count(name))), None
        )
        slot = role.slot if role else name.removeprefix(INTENT)
        if role and role.after:
            cast.pop(index - 1, None)
        elif asked and names.count(name) == 1 and not (role and role.intents):
            slot = next((a for a in asked if a in (name, *(r.slot for r in roles))), slot)
        if name not in rules.ignore and not (name in rules.closed and concept.value is None):
            cast[index] = slot
    return [(slot, nodes[index]) for index, slot in cast.items()]


def _holds(role: Role, intent: str | None, before: Concept | None, position: int) -> bool:
    markers = (before.name, f"{before.name}={before.value}") if before else ()
    return (
        (not role.intents or intent in role.intents)
        and role.after in (None, *markers)
        and role.position in (None, position)
    )


def _value(text: str, intent: str | None, node: _Node, rules: FrameSettings) -> Any:
    concept, children = node
    if concept.name.startswith(INTENT):
        intent = concept.name.removeprefix(INTENT)
        return {"intent": intent, "slots": _slots(text, intent, children, rules)}
    if len(children) == 1 and children[0].concept.name.startswith(INTENT):
        return _value(text, intent, children[0], rules)
    if parts := _slots(text, intent, children, rules) if children else None:
        return parts if concept.value is None else in_order({"value": concept.value} | parts)
    if concept.value is not None:
        return concept.value
    return unicodedata.normalize("NFC", " ".join(text[concept.start : concept.end].split()))


def _instances(mentions: Sequence[_Mention], rules: FrameSettings) -> Iterator[list[_Mention]]:
    """Splits a group's members into objects: where a slot repeats, at the widest gap before."""
    held: list[_Mention] = []
    for mention in mentions:
        same = [index for index, other in enumerate(held) if other.slot == mention.slot]
        held.append(mention)
        if mention.slot not in rules.lists and len(same) > (mention.slot in rules.ranges):
            cuts = range(len(held) - 1, same[-1], -1)
            cut = max(cuts, key=lambda index: held[index].start - held[index - 1].end)
            yield held[:cut]
            held = held[cut:]
    if held:
        yield held


def _gather(mentions: Sequence[_Mention], rules: FrameSettings) -> Slots:
    by_slot = defaultdict(list)
    for mention in mentions:
        by_slot[mention.slot].append(mention.value)
    slots: Slots = {}
    for slot, mentioned in sorted(by_slot.items()):
        values = [value for index, value in enumerate(mentioned) if value not in mentioned[:index]]
        if slot in rules.lists:
            slots[slot] = as_list(values)
        elif slot in rules.ranges and len(ends := _ends(values)) == 2:
            slots[slot] = {"from": ends[0], "to": ends[1]}
        else:
            slots[slot] = values if len(values) > 1 else values[0]
    return slots


def _ends(values: list[Any]) -> list[Any]:
    """A range's ends. Dates and amounts are sorted; hours are not, as they may pass midnight."""
    if not all(isinstance(value, str) for value in values):
        return values
    ends = values[0].split("/") if len(values) == 1 else values
    amounts = [match for end in ends if (match := _AMOUNT.fullmatch(end))]
    if len(amounts) == len(ends) and len({amount[2] for amount in amounts}) == 1:
        return [amount[0] for amount in sorted(amounts, key=lambda amount: Decimal(amount[1]))]
    return sorted(ends) if all(map(_DAY.match, ends)) else ends


def as_list(values: Sequence[Any]) -> list[Any]:
    """Each value once, in an order that no language's word order can change."""
    return list(in_order({_written(value): value for value in values}).values())


def in_order(slots: Slots) -> Slots:
    return {slot: slots[slot] for slot in sorted(slots)}


def formal(frame: Frame) -> str:
    """`book(city="Roma", nights=2)`; a frame without an intent is called `_`."""
    return f"{_name(frame['intent'] or '_')}({_parts(frame['slots'])})"


def _parts(slots: Slots) -> str:
    return ", ".join(f"{_name(slot)}={_written(value)}" for slot, value in in_order(slots).items())


def _name(name: str) -> str:
    return name if _BARE_NAME.fullmatch(name) else json.dumps(name, ensure_ascii=False)


def _written(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_written, value))}]"
    if isinstance(value, dict):
        is_frame = isinstance(value.get("intent"), str) and isinstance(value.get("slots"), dict)
        return formal(value) if is_frame and len(value) == 2 else f"{{{_parts(value)}}}"
    if isinstance(value, str) and _BARE_NUMBER.fullmatch(value):
        return value
    return json.dumps(value, ensure_ascii=False)
