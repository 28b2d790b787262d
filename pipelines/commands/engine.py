"""`allow` and `buy`, and what other commands say of a target's outside engine."""

import shlex
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

from sluport.engines.corpus.sampling import filled
from sluport.engines.corpus.sections import join_sections
from sluport.engines.translation.external.engine import OutsideEngine
from sluport.engines.translation.external.order import Order
from sluport.pipelines.project.decoder import decoder_consent
from sluport.pipelines.project.engine import consent_to, engine_of, quote
from sluport.pipelines.project.glossaries import relevant_entries
from sluport.pipelines.project.inputs import Inputs, find_inputs
from sluport.pipelines.project.sections import read_returned
from sluport.pipelines.project.validation import SMALL_BYTES, CheckedCorpus, check_sections
from sluport.pipelines.stages.parts import Without, pairs_in
from sluport.schemas.errors import UserError
from sluport.schemas.progress import listening
from sluport.schemas.project import Project
from sluport.schemas.turn import Pair, Turn

if TYPE_CHECKING:
    from sluport.pipelines.stages.plan import Plan

Progress = Callable[[str], None]


def _training_turns(inputs: Inputs) -> Iterator[Turn]:
    """The source, without a commissioned test set."""
    turns = CheckedCorpus(inputs.corpora["source.train"])
    return filter(Without(inputs.commissioned).rule(), turns)


def _order(
    engine: OutsideEngine, project: Project, inputs: Inputs, strict: bool = False
) -> tuple[Order, list[Pair]]:
    """What a run's graph would order, and people's translations. `strict` refuses bad input."""
    from sluport.pipelines.project.sources import MachineFile
    from sluport.schemas.storage.machine_rows import Covered

    source = CheckedCorpus(inputs.corpora["source.train"])
    sections = join_sections(read_returned(project, inputs).rows, source, source.concept_names)
    if strict:
        source.check(project.settings.checks.max_rejects)
        check_sections(sections, project)
    pairs = pairs_in(Without(inputs.commissioned), sections.pairs)
    rows = (row for file in inputs.machine for row in MachineFile(file, engine.languages).read()[0])
    ids = frozenset(pair.source.id for pair in pairs)
    order = Order(engine.settings.budget, ids, Covered.of(rows).has if inputs.machine else None)
    return filled(order, _training_turns(inputs)), pairs


def engine_report(project: Project, inputs: Inputs, exact: bool = False) -> dict[str, Any] | None:
    """What has been bought, and what a run would send. Large files are read only if `exact`."""
    if (engine := engine_of(project)) is None:
        return None
    size = inputs.corpora["source.train"].size + sum(file.size for file in inputs.machine)
    is_read = exact or size <= SMALL_BYTES
    return quote(engine, _order(engine, project, inputs)[0] if is_read else None)


def _announce(
    engine: OutsideEngine, report: dict[str, Any], project: Project, progress: Progress
) -> None:
    if not report["sends"]:
        return
    # With no count, the run may need nothing that is not on record; the buyer asks for consent too.
    if report["turns_to_send"] is not None:
        if not engine.is_allowed:
            cause = f"a run would send {report['sends']}, on a budget of {report['budget']:,}"
            cure = f"if you want that, run `sluport allow {shlex.quote(project.folder)}`"
            raise UserError(cause, cure, project.path)
        engine.require_extra()
    if engine.is_allowed:
        spent = "{spent:,} of the budget's {budget:,} characters are spent".format(**report)
        progress(f"{engine.languages[1]}: sending {report['sends']}; {spent}")


def announce(plan: "Plan", progress: Progress) -> None:
    """Says what the run will send, or stops it if the user has not agreed to that."""
    from sluport.pipelines.stages.buying import ROLE

    if ROLE in plan.pending() and (engine := engine_of(plan.project)):
        _announce(engine, engine_report(plan.project, plan.inputs) or {}, plan.project, progress)


def allow(project: Project, revoke: bool) -> dict[str, Any] | None:
    if (engine := engine_of(project)) is None:
        return None
    if revoke:
        consent_to(engine).revoke()
        return {"engine": str(engine), "allowed": False}
    report = engine_report(project, find_inputs(project)) or {}
    (consent := consent_to(engine)).give(project.folder, str(engine))
    return report | {"allowed": True, "code": consent.code}


def allow_decoder(project: Project, revoke: bool) -> dict[str, Any] | None:
    if (consent := decoder_consent(project)) is None:
        return None
    program = f"the program `{project.settings.decoder.binary}`"
    if revoke:
        consent.revoke()
        return {"engine": program, "allowed": False}
    consent.give(project.folder, program)
    return {"engine": program, "allowed": True, "code": consent.code}


def buy(project: Project, progress: Progress) -> dict[str, Any] | None:
    """Buys in this process what a run would, so that a cluster's workers need no key."""
    from sluport.engines.translation.external.guidance import Guidance
    from sluport.engines.translation.external.translator import OutsideTranslator

    if (engine := engine_of(project)) is None:
        return None
    inputs, glossary = find_inputs(project), None
    order, pairs = _order(engine, project, inputs, strict=True)
    _announce(engine, quote(engine, order), project, progress)
    if inputs.glossary and engine.settings.shows_glossary:
        glossary = relevant_entries(inputs, _training_turns(inputs), engine.languages)
    with listening(progress):
        OutsideTranslator(engine, Guidance(engine.languages, pairs, glossary)).buy(order.turns())
    return quote(engine, order)
