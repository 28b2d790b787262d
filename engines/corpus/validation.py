"""What `sluport check` reports about a project's data, before any model is trained."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, Self

from sluport.engines.corpus.misalignment import Likeness
from sluport.engines.corpus.sections import Sections
from sluport.engines.text.tokens import is_unspaced
from sluport.schemas.errors import UserError
from sluport.schemas.formats import marks
from sluport.schemas.identity import wording
from sluport.schemas.turn import Pair, Turn, count_words, depths

Report = dict[str, Any]

# With fewer examples than this, a tagger seldom learns a concept.
RARE_BELOW = 10
# Shorter turns, such as "ok google", are often the same in both languages.
_FEWEST_COPIED_WORDS = 3
_NAMES_IN_WARNING = 8
# A run stops on a file with at least so many shifted or untranslated rows, and these shares.
_FEWEST_TO_STOP, _SHIFTED_SHARE, _UNTRANSLATED_SHARE = 10, 0.05, 0.5
_UNRELATED = "the rows do not look like translations of their sources"


def _by_count(counts: Mapping[str, int]) -> dict[str, int]:
    return dict(sorted(counts.items(), key=lambda item: (-item[1], item[0])))


@dataclass
class CorpusCounts:
    """How many of each thing a corpus has."""

    turns: int = 0
    words: int = 0
    untagged: int = 0
    with_concepts: int = 0
    with_nesting: int = 0
    values: int = 0
    concepts: Counter[str] = field(default_factory=Counter)
    intents: Counter[str] = field(default_factory=Counter)

    @classmethod
    def of(cls, turns: Iterable[Turn]) -> "CorpusCounts":
        counts = cls()
        for turn in turns:
            counts.turns += 1
            counts.words += count_words(turn.text)
            counts.untagged += not turn.tagged
            counts.with_concepts += bool(turn.concepts)
            counts.with_nesting += len(turn.concepts) > 1 and any(depths(turn.concepts))
            for concept in turn.concepts:
                counts.concepts[concept.name] += 1
                counts.values += concept.value is not None
            if turn.intent:
                counts.intents[turn.intent] += 1
        return counts

    def report(self) -> Report:
        concepts = _by_count(self.concepts)
        return vars(self) | {
            "concepts": concepts,
            "intents": _by_count(self.intents),
            "rare_concepts": {name: n for name, n in concepts.items() if n < RARE_BELOW},
        }


class Overlap:
    """The test turns whose wording is met among the training turns that are added."""

    def __init__(self, test: Iterable[Turn]) -> None:
        self._test = [(turn.id, wording(turn.text)) for turn in test]
        self._unmet = {key for _, key in self._test}

    def add(self, turn: Turn) -> None:
        if self._unmet:
            self._unmet.discard(wording(turn.text))

    def merge(self, other: Self) -> Self:
        self._unmet &= other._unmet
        return self

    def watch(self, train: Iterable[Turn]) -> Iterator[Turn]:
        for turn in train:
            self.add(turn)
            yield turn

    def report(self) -> Report:
        ids = [id for id, key in self._test if key not in self._unmet]
        share = round(len(ids) / max(len(self._test), 1), 4)
        return {"turns": len(ids), "share": share, "ids": ids}


def _place(pair: Pair, sections: Sections) -> Report:
    path, line = sections.places[pair.source.id]
    return {"path": path, "line": line, "id": pair.source.id}


def _concept_changes(pairs: Sequence[Pair], sections: Sections) -> Report:
    lost: Counter[str] = Counter()
    gained: Counter[str] = Counter()
    rows = []
    for pair in pairs:
        before, after = (Counter(concept.name for concept in turn.concepts) for turn in pair)
        if pair.source.tagged and pair.target.tagged and before != after:
            lost += before - after
            gained += after - before
            names = {
                "lost": sorted((before - after).elements()),
                "gained": sorted((after - before).elements()),
            }
            rows.append(_place(pair, sections) | names)
    return {"lost": _by_count(lost), "gained": _by_count(gained), "rows": rows}


def looks_untranslated(pair: Pair) -> bool:
    """Whether the target only repeats a source that has words of its own, beyond its concepts."""
    if wording(pair.source.text) != wording(pair.target.text):
        return False
    letters = list(pair.source.text)
    for concept in pair.source.concepts:
        letters[concept.start : concept.end] = " " * (concept.end - concept.start)
    words = sum(any(map(str.isalpha, word)) for word in "".join(letters).split())
    return words + sum(map(is_unspaced, letters)) // 2 >= _FEWEST_COPIED_WORDS


def _misplaced(pairs: Sequence[Pair], sections: Sections) -> tuple[list[Report], list[str]]:
    """Runs of shifted rows, and files whose rows seem not to belong together at all."""
    by_file = defaultdict(list)
    for pair in pairs:
        by_file[sections.places[pair.source.id][0]].append(pair)
    shifted, unrelated = [], []
    for path, rows in by_file.items():
        likeness = Likeness(rows)
        shifts = likeness.shifts()
        longest = max((shift.last - shift.first for shift in shifts), default=0)
        # Among unrelated rows, short runs fit some offset by chance.
        if 4 * longest < len(rows) and likeness.unrelated():
            unrelated.append(path)
            continue
        for first, last, offset in shifts:
            last_line = _place(rows[last], sections)["line"]
            run = {"last_line": last_line, "rows": last - first + 1, "offset": offset}
            shifted.append(_place(rows[first], sections) | run)
    return shifted, unrelated


def _listed(names: Iterable[str]) -> str:
    names = list(names)
    more = len(names) - _NAMES_IN_WARNING
    return ", ".join(names[:_NAMES_IN_WARNING]) + (f" and {more} more" if more > 0 else "")


def _shift(run: Report) -> str:
    distance = abs(run["offset"])
    where = f"{distance} row{'s' * (distance > 1)} {'below' if run['offset'] > 0 else 'above'}"
    return (
        f"down to line {run['last_line']}, rows look shifted: "
        f"each seems to translate the source {where}"
    )


def _section_warnings(report: Report, sections: Sections) -> Iterator[str]:
    """The findings as sentences, the gravest first."""
    for path in report["unrelated_files"]:
        yield f"{path}: {_UNRELATED}; check the ids"
    for run in report["shifted"]:
        yield f"{run['path']}:{run['line']}: {_shift(run)}"
    if stale := report["stale"]:
        yield (
            "stale translations, which train nothing: {:,}, the first at {path}:{line}, where "
            "{why}; `sluport select` offers them as drafts"
        ).format(len(stale), why=stale[0]["reason"].removeprefix("stale: "), **stale[0])
    if unmarked := sections.unmarked:
        unknown = sorted({repr(r.mark) for r in unmarked if r.mark not in (None, marks.NOT_BEGUN)})
        yield (
            f"unchanged drafts that wait for a mark: {len(unmarked):,}, the first at "
            f"{unmarked[0].path}:{unmarked[0].line}; put x under `done`, or confirm them in the "
            "CAT tool, if they are right"
        ) + (f" (not taken for finished: {_listed(unknown)})" if unknown else "")
    for what, rows in (
        ("look untranslated", report["untranslated"]),
        ("lost or gained a concept", report["concept_changes"]["rows"]),
    ):
        if rows:
            yield "rows that {}: {:,}, the first at {path}:{line}".format(
                what, len(rows), **rows[0]
            )
    if names := report["outdated_concepts"]:
        yield f"concepts that the source lacks, and whose rows take its labels: {_listed(names)}"


def section_findings(sections: Sections) -> Report:
    """What the sections show on their own, as a record fit for JSON."""
    pairs = sorted(sections.pairs, key=lambda pair: sections.places[pair.source.id])
    shifted, unrelated = _misplaced(pairs, sections)
    report = {
        "files": [asdict(file) for file in sections.files],
        "sent_out": len(sections.sent_out),
        "unmarked": len(sections.unmarked),
        "stale": [stale.notice()._asdict() for stale in sections.stale],
        "outdated_concepts": _by_count(sections.outdated_names),
        "covered_concepts": sorted({c.name for pair in pairs for t in pair for c in t.concepts}),
        "concept_changes": _concept_changes(pairs, sections),
        "untranslated": [_place(pair, sections) for pair in pairs if looks_untranslated(pair)],
        "shifted": shifted,
        "unrelated_files": unrelated,
    }
    return report | {"warnings": list(_section_warnings(report, sections))}


def ruinous(findings: Report) -> Iterator[UserError]:
    """The files whose rows, as they stand, would teach a model much that is wrong."""
    cure = "mend it or, if you find it right, list it in `checks.verified`"
    for file in findings["files"]:
        path, used = file["path"], file["used"]
        shifts = [run for run in findings["shifted"] if run["path"] == path]
        copies = [row for row in findings["untranslated"] if row["path"] == path]
        if path in findings["unrelated_files"]:
            yield UserError(_UNRELATED, cure, path)
        elif sum(run["rows"] for run in shifts) >= max(_FEWEST_TO_STOP, _SHIFTED_SHARE * used):
            longest = max(shifts, key=lambda run: run["rows"])
            yield UserError(_shift(longest), cure, path, longest["line"])
        elif len(copies) >= max(_FEWEST_TO_STOP, _UNTRANSLATED_SHARE * used):
            cause = f"{len(copies):,} of {used:,} rows only repeat their source"
            yield UserError(cause, cure, path, copies[0]["line"])


def corpus_findings(
    counts: Mapping[str, CorpusCounts], overlap: Mapping[str, Report], covered: Sequence[str]
) -> Report:
    """What the corpora's counts show. `covered` are the concepts that sections have."""
    known = counts["source"].concepts.keys()
    tested = {name for key, of in counts.items() if key.endswith("test") for name in of.concepts}
    report: Report = {
        "counts": {name: count.report() for name, count in counts.items()},
        "overlap": dict(overlap),
        "unknown_test_concepts": sorted(tested - known),
        "untranslated_concepts": sorted(known - set(covered)) if covered else [],
    }
    warnings = [
        f"{side} test turns also in train: {found['turns']:,} ({found['share']:.1%})"
        for side, found in overlap.items()
        if found["turns"]
    ]
    for what, names in (
        ("concepts in a test set but not in the source", report["unknown_test_concepts"]),
        ("concepts that no section covers yet", report["untranslated_concepts"]),
        (f"concepts with under {RARE_BELOW} examples", report["counts"]["source"]["rare_concepts"]),
    ):
        if names:
            warnings.append(f"{what}: {_listed(names)}")
    return report | {"warnings": warnings}


def check_project(
    source_train: Iterable[Turn],
    sections: Sections,
    source_test: Iterable[Turn] = (),
    target_test: Iterable[Turn] = (),
) -> Report:
    """All the findings, as a record fit for JSON. `source_train` is read once and not kept."""
    tests = {"source": list(source_test), "target": list(target_test)}
    overlaps = {side: Overlap(test) for side, test in tests.items()}
    counts = {
        "source": CorpusCounts.of(overlaps["source"].watch(source_train)),
        "sections": CorpusCounts.of(overlaps["target"].watch(t for _, t in sections.pairs)),
    } | {f"{side}_test": CorpusCounts.of(test) for side, test in tests.items() if test}
    overlap = {side: overlaps[side].report() for side, test in tests.items() if test}
    first = section_findings(sections)
    second = corpus_findings(counts, overlap, first["covered_concepts"])
    return first | second | {"warnings": first["warnings"] + second["warnings"]}
