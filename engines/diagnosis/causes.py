"""The cause of an error: the first for which the training turns hold evidence."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, cached_property
from typing import Any, NamedTuple

from sluport.engines.corpus.validation import RARE_BELOW
from sluport.engines.diagnosis.clashes import Clash, ConceptClashes, IntentClashes, Mention, Tag
from sluport.engines.diagnosis.errors import Error, Label
from sluport.engines.diagnosis.lessons import Concordance, Lessons, Rendering, content_words
from sluport.engines.text.tokens import words
from sluport.engines.values.methods import Methods
from sluport.schemas.diagnosis import OWN_TRANSLATOR, CauseName, ErrorKind
from sluport.schemas.formats.inline import format_inline
from sluport.schemas.turn import Concept, Turn

# A word in fewer training turns than this, and than a third of its source word's, is hardly taught.
_SELDOM = 3
_SURE_CUE = 0.8
# So many words are named in the evidence, and so many training turns are traced to their source.
_NAMED, _TRACED = 3, 9


class Finding(NamedTuple):
    cause: CauseName
    evidence: str
    # The rows that it puts on the cause's worklist. The error is counted on the first.
    tasks: Sequence[dict[str, Any]] = ()
    # Turns that show it, each with whose it is.
    witnesses: Sequence[tuple[str, Turn]] = ()


def _turns(count: int) -> str:
    return f"{count:,} turn{'s' * (count != 1)}"


def _clash_task(clash: Clash) -> dict[str, Any]:
    task: dict[str, Any] = {"words": clash.words}
    for prefix, turn in zip(("", "other_"), sorted(clash[:2], key=lambda t: t.id), strict=True):
        text = format_inline(turn.text, turn.concepts)
        task |= {f"{prefix}id": turn.id, f"{prefix}intent": turn.intent, f"{prefix}text": text}
    return task


def _tags(kind: ErrorKind, right: str | None, wrong: str | None) -> tuple[Tag, Tag]:
    return Tag(right), Tag(wrong, is_exact=kind != "edges")


def _clashing(cause: CauseName, tags: tuple[Tag, Tag], clashes: Sequence[Clash]) -> Finding | None:
    if not clashes:
        return None
    one, other, phrase = clashes[0]
    how = " and as ".join(f"“{tag.name}”" if tag.name else "no concept" for tag in tags)
    if not tags[1].is_exact:
        how = f"“{tags[0].name}” with different edges"
    who, role = ("The source labels", "Source") if cause == "labels" else ("People tag", "A person")
    more = f" There are {len(clashes):,} such pairs." if len(clashes) > 1 else ""
    evidence = f"{who} {f'“{phrase}”' if phrase else 'the same request'} as {how}.{more}"
    return Finding(cause, evidence, list(map(_clash_task, clashes)), [(role, one), (role, other)])


def _originals(error: Error) -> list[Concept]:
    """The source turn's concepts that the wanted one may translate."""
    reference, _, source = error.turn
    if not (source and error.wanted):
        return []
    ours, theirs = (
        [c for c in t.concepts if c.name == error.wanted.name] for t in (reference, source)
    )
    same = [c for c in theirs if c.value is not None and c.value == error.wanted.value]
    return same or ([theirs[ours.index(error.wanted)]] if len(ours) == len(theirs) else theirs)


def _source_words(error: Error) -> list[str]:
    """Those that the error's words may translate."""
    if not (source := error.turn.source):
        return []
    parts = map(source.words_of, _originals(error)) if error.wanted else [source.text]
    return content_words(" ".join(parts), source.language)


def _own_words(error: Error) -> list[str]:
    return content_words(error.words, error.turn.reference.language)


def _unlike_source(error: Error) -> Finding | None:
    """The person's labels are not the source's, and the model's are."""
    (reference, _, source), (right, wrong) = error.turn, error.names
    if not source or not source.tagged or error.kind == "edges":
        return None
    if error.kind == "intent":
        is_unlike = wrong is not None and source.intent == wrong
    else:
        gained = Counter[str | None](concept.name for concept in reference.concepts)
        gained.subtract(concept.name for concept in source.concepts)
        is_unlike = (not right or gained[right] > 0) and (not wrong or gained[wrong] < 0)
    if not is_unlike:
        return None
    clash = Clash(reference, source, "" if error.kind == "intent" else error.words)
    evidence = "The source turn is labelled as the model has it, and the translation is not."
    return Finding("tags", evidence, [_clash_task(clash)])


def _source_phrases(error: Error, lessons: Lessons) -> Iterator[list[str]]:
    """What the error's words translate: in its own source turn, or else in training."""
    reference, _, source = error.turn
    if source and (originals := _originals(error)):
        yield from (words(source.words_of(concept), source.language) for concept in originals)
        return
    name, said = error.label.name, words(error.words, reference.language)
    rarest = min((lessons.target.turns(word, error.label) for word in said), key=len, default=())
    for turn in rarest[:_TRACED]:
        ours = [words(turn.words_of(c), turn.language) for c in turn.concepts if c.name == name]
        if ours == [said] and turn.origin and (original := lessons.sources.get(turn.id)):
            for concept in (c for c in original.concepts if c.name == name):
                yield words(original.words_of(concept), original.language)


def _by_machine(lessons: Lessons, turn: Turn) -> list[tuple[str, Turn]]:
    return [("Source", lessons.sources[turn.id]), (f"Translated by {lessons.maker(turn)}", turn)]


def _lost_cues(error: Error, lessons: Lessons) -> Iterator[tuple[str, Rendering, list[str]]]:
    """The source's cues that the machine put otherwise, with the person's words that it lacks."""
    reference, label, said = error.turn.reference, error.label, _own_words(error)
    cues = [word for word in _source_words(error) if lessons.source.is_cue(word, label)]
    if error.kind == "intent" and sum(lessons.target.is_cue(w, label) for w in said) >= len(cues):
        return
    everything = set(words(reference.text, reference.language))
    for cue in sorted(cues, key=lambda word: -len(lessons.source.turns(word, label))):
        most = min(len(lessons.source.turns(cue, label)) / 3, _SELDOM)
        lacking = [word for word in said if len(lessons.target.turns(word, label)) < most]
        rendering = lessons.rendering(cue, label) if lacking else None
        if rendering and everything.isdisjoint(rendering.words):
            yield cue, rendering, lacking


def _translation(error: Error, lessons: Lessons) -> Finding | None:
    label = error.label
    if error.kind == "spurious":
        return None
    # A translator may put a local name for the source's. With the same value, it is a translation.
    values = [concept.value for concept in _originals(error) if concept.value is not None]
    is_translated = error.wanted is not None and error.wanted.value in values
    for cue, rendering, lacking in _lost_cues(error, lessons):
        example, written = rendering.example(), next(iter(rendering.words), None)
        count, maker = len(lessons.source.turns(cue, label)), lessons.maker(example)
        where = f"The source has “{cue}” under this label in {_turns(count)}"
        if not is_translated and lessons.is_name(cue, lessons.sources[example.id]):
            continue
        if not lessons.is_given(cue):
            if written:
                evidence = f"{where}. Nobody had translated it, and the machine wrote “{written}”."
                task = {"source": cue}
                return Finding("untranslated", evidence, [task], _by_machine(lessons, example))
            continue
        people = lessons.by_people(cue)
        usual = [
            word
            for word in lacking
            if word in lessons.word_table.get(cue, ())
            and 2 * sum(word in said for said in people) >= max(len(people), 1)
        ]
        # Our translator copies a word only where people do, as with a name.
        is_name = written == cue and maker == OWN_TRANSLATOR
        is_odd = sum(written in said for said in people) <= min(len(people) // 3, 1)
        if usual or (written and is_odd and not is_name):
            machine = f"wrote “{written}”" if written else "left it out"
            others = f"people write “{usual[0]}”" if usual else "the person did not"
            task = {"source": cue, "machine": written or "", "translator": maker}
            evidence = f"{where}. The machine {machine}, and {others}."
            return Finding("mistranslated", evidence, [task], _by_machine(lessons, example))
    return None


def _machines_tags(error: Error, lessons: Lessons) -> Finding | None:
    """Only the machine puts the wrongly given concept around a word that people use too."""
    reference, wrong = error.turn.reference, error.found
    if not wrong or error.kind == "edges":
        return None
    said = words(reference.words_of(wrong), reference.language)
    tagged = lessons.target.turns(said[0], Label(wrong.name)) if len(said) == 1 else []
    if not tagged or any(turn.origin != "machine" for turn in tagged):
        return None
    by_people = sum(turn.origin != "machine" for turn in lessons.target.turns(said[0]))
    alone = [
        turn
        for turn in tagged
        if turn.id in lessons.sources
        and any(words(turn.words_of(c), turn.language) == said for c in turn.concepts)
    ]
    if len(alone) < _SELDOM or by_people < _SELDOM:
        return None
    source = lessons.sources[alone[0].id]
    original = next((source.words_of(c) for c in source.concepts if c.name == wrong.name), "")
    evidence = (
        f"The machine tags “{said[0]}” as “{wrong.name}” in {_turns(len(alone))}, and people in "
        f"none of their {by_people:,}."
    )
    task = {"source": original, "machine": said[0], "translator": lessons.maker(alone[0])}
    return Finding("mistranslated", evidence, [task], _by_machine(lessons, alone[0]))


def _untaught(error: Error, said: Sequence[str], corpus: Concordance) -> list[str]:
    """Those of these words that would have had to teach the right label, and do not."""
    if error.kind == "spurious":
        return [word for word in said if not corpus.count(word)]
    if error.kind == "intent" and any(corpus.is_cue(word, error.label) for word in said):
        # A cue that other intents share settles nothing, so a word that is new to all may matter.
        is_settled = any(corpus.is_cue(word, error.label, _SURE_CUE) for word in said)
        return [] if is_settled else [word for word in said if not corpus.count(word)]
    new = [word for word in said if not corpus.count(word, error.label)]
    return sorted(new, key=corpus.count)


def _named(error: Error, said: Sequence[str]) -> str:
    under = "" if error.kind == "spurious" else " under this label"
    return " or ".join(f"“{word}”" for word in said[:_NAMED]) + under


def _new_words(error: Error, lessons: Lessons, published: Lessons) -> Finding | None:
    if not (new := _untaught(error, _own_words(error), lessons.target)):
        return None
    reference, _, source = error.turn
    lacking = _untaught(error, _source_words(error), lessons.source)
    if source and lacking and lessons is not published:
        # A fold has half of the source, and nobody need write again what the other half says.
        lacking = _untaught(error, _source_words(error), published.source.without(source.text))
        new = _untaught(error, _own_words(error), published.target.without(reference.text))
        if not new:
            return Finding("other_fold", "Only held-out turns teach these words.")
    task = {"label": error.label.name, "words": " ".join((lacking or new)[:_NAMED])}
    if source and lacking:
        evidence = f"No source turn that the model learnt from has {_named(error, lacking)}."
        return Finding("unseen", evidence, [task | {"text": source.text}])
    evidence = f"No training turn has {_named(error, new)}."
    return Finding("wording", evidence, [task | {"text": reference.text}])


def _unexplained(error: Error, lessons: Lessons) -> Finding:
    said, label = _own_words(error), error.label
    shares = ((len(lessons.target.turns(w, label)), len(lessons.target.turns(w)), w) for w in said)
    if not (found := [share for share in shares if share[1]]):
        return Finding("unexplained", "")
    under, total, word = max(found, key=lambda share: share[0] / (share[1] + 1))
    evidence = f"Training has “{word}” in {_turns(total)}, {min(under, total):,} of them"
    return Finding("unexplained", f"{evidence} under “{label.name}”.")


class Examiner:
    """`published` is what the ported model learnt, and `counts` its examples of each label."""

    def __init__(
        self,
        published: Lessons,
        people: Sequence[Turn],
        counts: Mapping[Label, int],
        methods: Methods,
    ) -> None:
        self.published, self._people = published, people
        self._counts, self._methods = counts, methods
        self.ruled = {name for name, method in methods.concepts.items() if method.kinds}
        self._mixed = cache(self._find_mixed)

    @cached_property
    def _in_source(self) -> ConceptClashes:
        return ConceptClashes(self.published.sources.values())

    @cached_property
    def _in_sections(self) -> ConceptClashes:
        return ConceptClashes(self._people)

    @cached_property
    def _intents(self) -> IntentClashes:
        return IntentClashes(self.published.sources.values())

    def explain(self, error: Error, lessons: Lessons) -> Finding:
        """`lessons` are those of the model that made the error."""
        if error.kind == "value":
            if error.label.name in self.ruled:
                return self._value(error)
            return (
                _translation(error, lessons)
                or self._taught_since(error, lessons)
                or self._value(error)
            )
        mixed = self._mixed(error.kind, *error.names)
        return (
            _unlike_source(error)
            or self._source_labels(error, lessons)
            # Two labels that the source mixes up are mixed up on new words too.
            or (mixed if error.kind in ("confused", "intent") else None)
            or self._peoples_tags(error)
            or _translation(error, lessons)
            or _machines_tags(error, lessons)
            or self._rare(error)
            or self._taught_since(error, lessons)
            or _new_words(error, lessons, self.published)
            or mixed
            or _unexplained(error, lessons)
        )

    def _value(self, error: Error) -> Finding:
        name, kinds = error.label.name, self._methods[error.label.name].kinds
        wanted, found = (concept and concept.value for concept in (error.wanted, error.found))
        by = f"rule for {' or '.join(kinds)}" if kinds else "list or training turn"
        what = f"the value “{wanted}”" if wanted else "a value"
        task = {"concept": name, "kind": kinds[0] if kinds else "", "words": error.words}
        task |= {"expected": wanted or "", "found": found or ""}
        return Finding("value", f"No {by} gives “{error.words}” {what}.", [task])

    def _source_labels(self, error: Error, lessons: Lessons) -> Finding | None:
        (reference, _, source), tags = error.turn, _tags(error.kind, *error.names)
        if error.kind == "intent":
            own = source and tags[1].name and self._intents.at(source, tags[1].name)
            return _clashing("labels", tags, [own] if own else [])
        for concept in _originals(error):
            if source and (own := self._in_source.at(Mention.of(source, concept), *tags)):
                return _clashing("labels", tags, [own])
        for phrase in _source_phrases(error, lessons):
            if clashes := self._in_source.of_phrase(reference.intent, phrase, *tags):
                return _clashing("labels", tags, clashes)
        return None

    def _find_mixed(self, kind: ErrorKind, right: str | None, wrong: str | None) -> Finding | None:
        tags = _tags(kind, right, wrong)
        if kind != "intent":
            clashes = self._in_source.of_tags(*tags)
        else:
            clashes = self._intents.of_intents(right, wrong) if right and wrong else []
        return _clashing("labels", tags, clashes)

    def _peoples_tags(self, error: Error) -> Finding | None:
        reference, tags = error.turn.reference, _tags(error.kind, *error.names)
        if not error.concept:
            return None
        own = self._in_sections.at(Mention.of(reference, error.concept), *tags)
        if error.kind == "edges" and error.found:
            own = own or self._in_sections.at(Mention.of(reference, error.found), *tags[::-1])
        said = words(error.words, reference.language)
        clashes = [own] if own else self._in_sections.of_phrase(reference.intent, said, *tags)
        return _clashing("tags", tags, clashes)

    def _rare(self, error: Error) -> Finding | None:
        name, is_intent = error.label
        if error.kind == "spurious" or (count := self._counts.get(error.label, 0)) >= RARE_BELOW:
            return None
        task = {"label": name, "type": "intent" if is_intent else "concept", "examples": count}
        return Finding("rare", f"“{name}” has {_turns(count)} to learn from.", [task])

    def _taught_since(self, error: Error, lessons: Lessons) -> Finding | None:
        """Where other turns than this one teach the ported model what a fold's model lacked."""
        if lessons is self.published:
            return None
        label = None if error.kind == "spurious" else error.label
        target, new = self.published.target, _untaught(error, _own_words(error), lessons.target)
        others = target.without(error.turn.reference.text)
        taught = [word for word in new if others.count(word, label)]
        if error.kind == "intent":
            taught = new = [word for word in taught if target.is_cue(word, error.label)]
        if not taught or taught != new:
            return None
        return Finding("other_fold", f"Only held-out turns have {_named(error, taught)}.")
