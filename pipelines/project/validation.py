"""Finding bad input on the launcher, before any heavy work. Nothing here holds a corpus."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from typing import Any

from sluport.engines.corpus.sections import Sections, join_sections
from sluport.engines.corpus.validation import Report, ruinous, section_findings
from sluport.pipelines.project.decoder import allowed_decoder
from sluport.pipelines.project.glossaries import relevant_entries
from sluport.pipelines.project.inputs import CorpusFiles, Inputs
from sluport.pipelines.project.sections import Returned
from sluport.pipelines.project.sources import are_small, check_sources, machine_files
from sluport.schemas.errors import UserError
from sluport.schemas.formats.corpus import distinct_rows, read_rows
from sluport.schemas.limits import MIN_PAIRS
from sluport.schemas.project import Project
from sluport.schemas.rejects import check_corpus, check_share, place
from sluport.schemas.turn import Reject, Turn

# A larger corpus is checked by the graph alone, where the work is split.
SMALL_BYTES = 2**24


class CheckedCorpus:
    """The good turns of a corpus, as a stream that remembers the bad rows."""

    def __init__(self, corpus: CorpusFiles) -> None:
        self.corpus = corpus
        self.rejects: list[Reject] = []
        self.turns = 0
        self.has_intents = False
        self.concept_names: set[str] = set()

    def __iter__(self) -> Iterator[Turn]:
        corpus = self.corpus
        files = (
            read_rows(path, corpus.language, name=name, by_line=corpus.is_held_out)
            for path, name in corpus.names.items()
        )
        for row in distinct_rows(chain.from_iterable(files)):
            if isinstance(row, Reject):
                self.rejects.append(row)
            else:
                self.turns += 1
                self.has_intents |= row.turn.intent is not None
                self.concept_names.update(concept.name for concept in row.turn.concepts)
                yield row.turn

    def check(self, max_share: float) -> None:
        first, rejected = min(self.rejects, key=place, default=None), len(self.rejects)
        check_share(first, rejected, rejected + self.turns, max_share)
        is_labelled = not self.corpus.is_source or self.has_intents or bool(self.concept_names)
        check_corpus(self.corpus.files[0].name, self.turns, is_labelled)


def check_sections(sections: Sections, project: Project, findings: Report | None = None) -> None:
    """Raises `UserError` for a file with too many bad rows, or one that would ruin the model."""
    checks = project.settings.checks
    for file in sections.files:
        rejects = [reject for reject in sections.rejects if reject.path == file.path]
        first = min(rejects, key=place, default=None)
        check_share(first, len(rejects), file.rows, checks.max_rejects)
    for error in ruinous(findings or section_findings(sections)):
        if error.path not in checks.verified:
            raise error


def _is_open(project: Project, sections: Sections | None) -> bool:
    """Whether a source gives translations that only the graph can count."""
    is_marked = sections and any(file.machine for file in sections.files)
    return bool(project.settings.target.engine or is_marked)


def too_few_pairs(project: Project, pairs: int, sections: Sections | None) -> UserError | None:
    """Other sources of translations are judged once they have been read."""
    target = project.settings.target
    if pairs >= MIN_PAIRS or target.machine or target.glossary or _is_open(project, sections):
        return None
    cause = f"the sections hold {pairs} of the {MIN_PAIRS} translated turns that a run needs"
    cure = "have more translated"
    if not target.sections:
        cause = f"the target {target.language!r} has no source of translations"
        cure = "give it `sections`, `machine`, `glossary` or `engine`"
    elif sections and not sections.files:
        cause = f"there are no sections at {', '.join(target.sections)!r}"
        cure = "`sluport select` writes one for the translators"
    elif not pairs:
        cause = "the sections hold no finished translation to learn from"
        cure = "have their rows translated or corrected first"
    if sections and sections.stale:
        cure += f", as {len(sections.stale):,} are stale"
    if sections and sections.unmarked:
        cure += f", or mark the {len(sections.unmarked):,} unchanged drafts as done"
    return UserError(cause, cure, project.path)


def too_few_translations(
    project: Project,
    inputs: Inputs,
    pairs: int,
    sections: Sections | None,
    sources: Sequence[Mapping[str, Any]],
) -> UserError | None:
    """As `too_few_pairs`, counting small `machine` files and glossaries too.

    `sources` is what `check_sources` gave.
    """
    source, others = inputs.corpora["source.train"], (*inputs.machine, *inputs.glossary)
    if not others or _is_open(project, sections) or not are_small((*source.files, *others)):
        return too_few_pairs(project, pairs, sections)
    pairs += sum(file["rows"] for file in sources if file["key"] == "machine")
    if pairs < MIN_PAIRS and inputs.glossary:
        glossary = relevant_entries(inputs, CheckedCorpus(source), project.settings.languages)
        pairs += len(glossary.senses) + len(glossary.sentences)
    if pairs >= MIN_PAIRS:
        return None
    cause = f"the project has {pairs} of the {MIN_PAIRS} translations that a run needs"
    if inputs.glossary:
        cause += ", counting the glossary's entries that occur in the source"
    return UserError(cause, "`sluport select` writes a section for the translators", project.path)


class Validator:
    """Raises `UserError` for what would stop a language's run. It reads each corpus once."""

    def __init__(self) -> None:
        self._read: dict[CorpusFiles, tuple[CheckedCorpus, list[Turn]]] = {}

    def __call__(self, project: Project, inputs: Inputs, returned: Returned) -> None:
        allowed_decoder(project)
        sections = None if returned.rows else join_sections((), (), ())
        for files in inputs.corpora.values():
            # A worker that met a bad test set would stop the other languages too.
            if files.size <= SMALL_BYTES or (not files.is_source and project.is_multilingual):
                if files not in self._read:
                    corpus = CheckedCorpus(files)
                    self._read[files] = corpus, [turn for turn in corpus if files.is_source]
                corpus, turns = self._read[files]
                corpus.check(project.settings.checks.max_rejects)
                if files.is_source:
                    sections = join_sections(returned.rows, turns, corpus.concept_names)
                    check_sections(sections, project)
        found = check_sources(project, inputs)
        pairs = len(sections.pairs) if sections else len(returned.translated)
        pairs = max(pairs - returned.test_turns, 0)
        error = too_few_translations(project, inputs, pairs, sections, found)
        if error and (sections or not machine_files(inputs, returned)):
            raise error
