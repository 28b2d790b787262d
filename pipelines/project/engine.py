"""A target's outside engine, on the launcher: the user's consent, and what a run would send."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from sluport.engines.translation.external.engine import OutsideEngine, with_endpoint
from sluport.engines.translation.external.order import Order, due
from sluport.pipelines.project.consent import Consent
from sluport.schemas.errors import UserError
from sluport.schemas.identity import content_id
from sluport.schemas.project import Project
from sluport.schemas.storage import files
from sluport.schemas.storage.purchases import Purchases
from sluport.schemas.turn import Turn


def consent_to(engine: OutsideEngine) -> Consent:
    """It covers one engine with one budget. Another output has no record of what was spent."""
    place = [files.real(engine.project_folder), files.real(engine.output), engine.languages]
    return Consent(place, [engine.settings.terms(), engine.languages])


def engine_of(project: Project) -> OutsideEngine | None:
    if (settings := project.settings.target.engine) is None:
        return None
    try:
        settings = with_endpoint(settings)
    except UserError as error:
        raise error.at(project.path) from None
    engine = OutsideEngine(settings, project.settings.languages, project.folder, project.output)
    return replace(engine, is_allowed=settings.is_free or consent_to(engine).is_given())


def shortfall(
    engine: OutsideEngine, order: Sequence[Turn], is_whole: bool, purchases: Purchases
) -> list[str]:
    """Warnings on the turns that have no translation, after the buying."""
    # A wording is sent once, though it may be both a person's turn and another's.
    answers = [purchases.answers.get(key) for key in {content_id(turn.text) for turn in order}]
    refused = len(due(order, purchases, engine.settings.budget))
    warnings = []
    if answers.count(None) > refused or not is_whole:
        warnings.append(_over_budget(engine))
    if failed := refused + sum(not answer.translation for answer in answers if answer):
        warnings.append(f"the engine gave no translation for {failed:,} of {len(answers):,} turns")
    return warnings


def _over_budget(engine: OutsideEngine) -> str:
    return (
        f"the engine's budget of {engine.settings.budget:,} characters does not cover the corpus, "
        "so it translates a random part; raise its `budget` for more"
    )


def quote(engine: OutsideEngine, order: Order | None) -> dict[str, Any]:
    """What has been bought, and what a run would send. With no `order`, the most that it could."""
    purchases, budget = Purchases.read(engine.purchases), engine.settings.budget
    turns, characters, warnings = None, max(budget - purchases.characters, 0), []
    if order:
        sent = due(wanted := order.turns(), purchases, budget)
        turns, characters = len(sent), sum(len(turn.text) for turn in sent)
        unbought = {content_id(turn.text) for turn in wanted} - purchases.answers.keys()
        warnings = [_over_budget(engine)] * (len(unbought) > turns or not order.is_whole)
    variable = engine.settings.key_variable
    if characters and variable and not os.environ.get(variable):
        warnings.append(f"{variable} is not set here; the machine that calls the engine needs it")
    return {
        "engine": str(engine),
        "allowed": engine.is_allowed,
        "budget": budget,
        "spent": purchases.characters,
        "bought_turns": sum(bool(answer.translation) for answer in purchases.answers.values()),
        "billed": dict(purchases.billed),
        "record": engine.purchases,
        "turns_to_send": turns,
        "characters_to_send": characters,
        "sends": _sending(engine, turns, characters) if characters else None,
        "warnings": warnings,
    }


def _sending(engine: OutsideEngine, turns: int | None, characters: int) -> str:
    settings, size = engine.settings, f"{characters:,} characters"
    what = f"up to {size} of source turns" if turns is None else f"{turns:,} turns ({size})"
    beside = {
        "any human translations like them": settings.shows_examples,
        "any glossary terms in them": settings.shows_glossary,
    }
    shown = " and ".join(name for name, is_shown in beside.items() if is_shown)
    return f"{what}{shown and f', with {shown},'} to {engine}"
