"""What commands say of a target's outside engine, and `allow`."""

from collections.abc import Callable
from typing import Any

from sluport.engines.corpus.sections import join_sections
from sluport.pipelines.project.engine import consent_code, engine_of, quote, set_consent
from sluport.pipelines.project.inputs import Inputs, find_inputs
from sluport.pipelines.project.sections import read_returned
from sluport.pipelines.project.validation import SMALL_BYTES, CheckedCorpus
from sluport.schemas.errors import UserError
from sluport.schemas.identity import wording
from sluport.schemas.project import Project


def engine_report(project: Project, inputs: Inputs, exact: bool = False) -> dict[str, Any] | None:
    """What has been bought, and what a run would send. A large corpus is read only if `exact`."""
    if (engine := engine_of(project)) is None:
        return None
    files = inputs.corpora["source.train"]
    if files.size > SMALL_BYTES and not exact:
        return quote(engine, None)
    source, tests = CheckedCorpus(files), frozenset(inputs.commissioned)
    pairs = join_sections(read_returned(project, inputs).rows, source, source.concept_names).pairs
    training = (
        turn for turn in CheckedCorpus(files) if not (tests and wording(turn.text) in tests)
    )
    return quote(engine, training, (pair.source.id for pair in pairs))


def announce(project: Project, inputs: Inputs, progress: Callable[[str], None]) -> None:
    """Says what the run will send, or stops it if the user has not agreed to that."""
    engine, report = engine_of(project), engine_report(project, inputs)
    if not (engine and report and report["sends"]):
        return
    # With no count, the run may need nothing that is not on record; the buyer asks for consent too.
    if report["turns_to_send"] is not None:
        if not engine.is_allowed:
            cause = f"a run would send {report['sends']}, on a budget of {report['budget']:,}"
            raise UserError(cause, "if you want that, run `sluport allow`", project.path)
        engine.require_extra()
    if engine.is_allowed:
        spent = "{spent:,} of the budget's {budget:,} characters are spent".format(**report)
        progress(f"{engine.languages[1]}: sending {report['sends']}; {spent}")


def allow(project: Project, revoke: bool) -> dict[str, Any]:
    if (engine := engine_of(project)) is None:
        return {}
    if revoke:
        set_consent(engine, False)
        return {"engine": str(engine), "allowed": False}
    report = engine_report(project, find_inputs(project)) or {}
    set_consent(engine, True)
    return report | {"allowed": True, "code": consent_code(engine)}
