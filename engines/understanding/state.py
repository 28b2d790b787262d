"""Dialogue state: what a turn's frame does to the slots that earlier turns filled."""

from collections.abc import Collection
from typing import Any

from sluport.engines.understanding.frames import Frame, Slots, as_list, in_order
from sluport.schemas.settings.frames import FrameSettings


def advance(state: Frame, frame: Frame, offered: Slots, rules: FrameSettings) -> Frame:
    """The intent and slots after a turn. No argument is changed."""
    context, intent = rules.context, frame["intent"]
    said = _without(frame["slots"], context.answers, rules)
    held = {} if intent in context.reset else state.get("slots") or {}
    held = _without(held, (*context.transient, *context.clear.get(intent, ())), rules)
    if intent in context.remove:
        slots = _subtract(held, said, rules)
    else:
        if intent in context.accept:
            said = _merge(_grouped(offered, rules), said, rules)
        before, after = _flat(held, rules), _flat(_merge(held, said, rules), rules)
        for slot, dependants in context.invalidates.items():
            if slot in before and before[slot] != after.get(slot):
                held = _without(held, dependants, rules)
        slots = _merge(held, said, rules)
    # "Yes" and "not that" go on with what the user was doing.
    if intent is None or intent in (*context.accept, *context.remove):
        intent = state.get("intent") or intent
    return {"intent": intent, "slots": slots}


def with_starts(state: Frame, said: Slots, ends: Collection[str], rules: FrameSettings) -> Slots:
    """A range's end keeps the start that the state holds: "from 10 May", then "until the 15th"."""
    held, said = state.get("slots") or {}, dict(said)
    for slot in rules.ranges if ends else ():
        start = held.get(slot)
        start = start.get("from") if isinstance(start, dict) else start
        end = said.get(slot)
        if isinstance(start, str) and isinstance(end, str) and end in ends and start < end:
            said[slot] = {"from": start, "to": end}
    return said


def _items(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _are_parts(slot: str, rules: FrameSettings, *values: Any) -> bool:
    return slot in rules.groups and all(isinstance(value, dict) for value in values)


def _flat(slots: Slots, rules: FrameSettings) -> Slots:
    """The slots, and beside them the members of their groups."""
    groups = (parts for slot, parts in slots.items() if _are_parts(slot, rules, parts))
    return slots | {member: value for parts in groups for member, value in parts.items()}


def _grouped(slots: Slots, rules: FrameSettings) -> Slots:
    """An offer may name a group's members on their own."""
    for group, members in rules.groups.items():
        parts = {m: slots[m] for m in members if m in slots and not _are_parts(m, rules, slots[m])}
        if parts:
            slots = {slot: slots[slot] for slot in slots if slot not in parts} | {group: parts}
    return slots


def _merge(held: Slots, said: Slots, rules: FrameSettings) -> Slots:
    merged = dict(held)
    for slot, value in said.items():
        if slot in rules.lists:
            merged[slot] = as_list([*_items(held.get(slot, [])), *_items(value)])
        elif _are_parts(slot, rules, held.get(slot), value):
            merged[slot] = _merge(held[slot], value, rules)
        else:
            merged[slot] = value
    return in_order(merged)


def _without(slots: Slots, names: Collection[str], rules: FrameSettings) -> Slots:
    kept = {}
    for slot, value in slots.items():
        if slot in rules.groups and _are_parts(slot, rules, *_items(value)):
            left = [rest for parts in _items(value) if (rest := _without(parts, names, rules))]
            if not left:
                continue
            value = left if isinstance(value, list) else left[0]
        if slot not in names:
            kept[slot] = value
    return kept


def _subtract(held: Slots, said: Slots, rules: FrameSettings) -> Slots:
    kept = {}
    for slot, value in held.items():
        if _are_parts(slot, rules, value, said.get(slot)):
            left = list(filter(None, [_subtract(value, said[slot], rules)]))
        else:
            left = [item for item in _items(value) if item not in _items(said.get(slot, []))]
        if left:
            kept[slot] = left if slot in rules.lists or len(left) > 1 else left[0]
    return in_order(kept)
