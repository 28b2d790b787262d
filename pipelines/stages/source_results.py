"""What became of outside translations and glossaries, for a run's results."""

from collections.abc import Iterator
from typing import Any

from sluport.engines.translation.outside.weighing import is_weak
from sluport.pipelines.stages.buying import ROLE as BOUGHT
from sluport.pipelines.stages.plan import Plan
from sluport.pipelines.stages.sources import CHECKED, GLOSSARY, MACHINE
from sluport.pipelines.stages.translation import COMPARISON, UNTAUGHT
from sluport.schemas.sources import OUTCOMES, GlossaryCounts, Outside, SourceResults
from sluport.schemas.storage.store import Stage

# Past this share of a file's rows, what went wrong is the file's fault.
_MOST = 0.5


def _makers(plan: Plan) -> Iterator[Outside]:
    read, checked = plan.summary(MACHINE).get("files", {}), plan.summary(CHECKED)
    untaught, scores = (plan.summary(role).get("makers", {}) for role in (UNTAUGHT, COMPARISON))
    for name in dict.fromkeys([*read, *checked.get("makers", ())]):
        outcomes = checked["makers"].get(name, {})
        counts = read.get(name) or {"rows": sum(outcomes.values())}
        if name in read:
            offered = counts["rows"] - counts["unreadable"] - counts["commissioned"]
            counts["unmatched"] = offered - checked["matched"].get(name, 0)
        found = counts | outcomes | scores.get(name, {})
        yield Outside(maker=name, weak=is_weak(name, untaught), **found)


def source_results(plan: Plan) -> SourceResults | None:
    if plan.stages.keys().isdisjoint((CHECKED, GLOSSARY, "target.train")):
        return None
    glossary = plan.summary(GLOSSARY)
    holding = plan.summary("translator").get("terms", 0)
    return SourceResults(
        outside=tuple(_makers(plan)),
        from_outside=plan.summary("ported corpus").get("from_outside", 0),
        examples=plan.summary(CHECKED).get("examples", ()),
        glossary=GlossaryCounts(**glossary, terms_holding=holding) if glossary else None,
        native_turns=plan.summary("target.train").get("turns", 0),
    )


def stages_with_examples(plan: Plan) -> list[Stage[Any]]:
    return [plan.stages[role] for role in (MACHINE, CHECKED) if role in plan.stages]


def source_warnings(plan: Plan, found: SourceResults | None) -> Iterator[str]:
    yield from plan.summary(BOUGHT).get("warnings", ())
    for one in found.outside if found else ():
        if not one.rows:
            yield f"{one.maker} holds no translation"
        elif one.used < _MOST * one.rows and one.refusals:
            fault, count = next(iter(one.refusals.items()))
            rows = f"{count:,} of {one.rows:,} rows"
            yield f"{one.maker}: {rows} are left out, each because {OUTCOMES[fault]}"
    if glossary := found and found.glossary:
        if not (glossary.phrases or glossary.sentences):
            yield "no entry of the glossary occurs in the source; are its columns swapped?"
        if (overruled := glossary.terms - glossary.terms_holding) > 0:
            yield (
                f"the glossary reads like a general word list, so {overruled:,} terms that the "
                "translations go against are only hints"
            )
