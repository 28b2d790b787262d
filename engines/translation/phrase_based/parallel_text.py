"""All that a translator learns from, aligned together. People's turns outweigh the rest."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import islice, product

from sluport.engines.text.tokens import tokenise
from sluport.engines.translation.alignment import Aligned, are_cognates
from sluport.engines.translation.bitext import AlignedPair, align_pairs
from sluport.engines.translation.glossary import Glossary, pairs_of
from sluport.engines.translation.inflection import Inflector, lemma
from sluport.engines.translation.localisation import Conventions
from sluport.engines.translation.phrase_based.examples import Examples, examples_of
from sluport.engines.translation.phrase_based.spelling import Spelling, learn_spelling
from sluport.engines.translation.protocol import Material
from sluport.engines.translation.segmentation import segment
from sluport.schemas.errors import UserError
from sluport.schemas.limits import MIN_PAIRS
from sluport.schemas.settings.translation import TranslationSettings
from sluport.schemas.turn import Pair

# A person's turn counts as so many of a machine's or a memory's.
PEOPLE_WEIGHT = 8
# A dictionary is heard on a word until the turns have shown its translation so often.
_SHOWN = 3


def _linked(pairs: Sequence[AlignedPair]) -> Counter[tuple[str, str]]:
    return Counter((s[i], t[j]) for _, _, (s, t, links), _ in pairs for i, j in links)


class ParallelText:
    def __init__(
        self, pairs: Sequence[Pair], more: Material, settings: TranslationSettings
    ) -> None:
        turns, glossary = [*pairs, *more.outside], more.glossary or Glossary()
        self.languages = (turns[0][0].language, turns[0][1].language) if turns else more.languages
        groups = [pairs, more.outside, more.weak]
        groups += (pairs_of(g, *self.languages) for g in (glossary.sentences, glossary.senses))
        if (count := sum(map(len, groups))) < MIN_PAIRS:
            raise UserError(
                f"there are {count} usable translations, too few to learn translation from",
                f"translate at least {MIN_PAIRS} turns",
            )
        aligned = iter(align_pairs([pair for group in groups for pair in group]))
        self.people, self.outside, weak, self._memory, self._senses = (
            list(islice(aligned, len(group))) for group in groups
        )
        self.terms, self._text = glossary.holding(turns, self.languages), more.text
        self._passages = more.passages
        self._weak_links = _linked(weak)
        given = settings.copy_concepts, settings.translate_concepts
        self.conventions = Conventions(self.people + self.outside + self._memory, *given)
        if self.outside:
            self.conventions.defer_to(Conventions(self.people, *given))

    @cached_property
    def _inflector(self) -> Inflector:
        return Inflector(self.conventions.lexicon.links, self.languages)

    @cached_property
    def _entries(self) -> list[Aligned]:
        """The glossary's words and phrases, each translation in the form that its source has."""
        entries = []
        for _, _, (source, target, links), _ in self._senses:
            if len(source) == 1 or not links:
                links = list(product(range(len(source)), range(len(target))))
            if len(source) == 1 and source not in self.terms:
                target = [self._inflector.inflected(target[0], source[0]), *target[1:]]
            entries.append(Aligned(source, target, links))
        return entries

    def _wanted_senses(self, people: Sequence[AlignedPair]) -> list[Aligned]:
        """For the words that turns seldom show. A word's first sense comes twice.

        That is the sense that turns give to another form of it, if they do.
        """
        if not (self._senses or self._weak_links):
            return []
        shown, kin = dict[str, int](), dict[str, str]()
        for (word, linked), count in _linked([*people, *self.outside]).most_common():
            shown.setdefault(word, count)
            for key in (word, lemma(word, self.languages[0])) if count >= _SHOWN else ():
                kin.setdefault(key, lemma(linked, self.languages[1]))
        wanted, seen = [], set[tuple[str, ...]]()

        def add(entry: Aligned) -> None:
            wanted.extend([entry] * (1 if tuple(entry.source) in seen else 2))
            seen.add(tuple(entry.source))

        for entry in self._entries:
            word = entry.source[0]
            if len(entry.source) > 1 or entry.source in self.terms:
                add(entry)
            elif shown.get(word, 0) < _SHOWN:
                if (word,) not in seen and (usual := kin.get(lemma(word, self.languages[0]))):
                    add(Aligned([word], [self._inflector.inflected(usual, word)], [(0, 0)]))
                add(entry)
        for (word, guess), count in self._weak_links.most_common():
            is_sure = word != guess and (count > 1 or are_cognates(word, guess))
            if is_sure and word not in shown and (word,) not in seen:
                add(Aligned([word], [guess], [(0, 0)]))
        return wanted

    def examples(self, people: Sequence[AlignedPair]) -> Examples:
        """With these of people's turns."""
        others = self.outside + self._memory
        weighed = [*people] * (PEOPLE_WEIGHT if others else 1) + others
        examples = examples_of(weighed, self.conventions)
        examples.plain.extend(self._wanted_senses(people))
        examples.localised.extend([t.word for t in tokens] for tokens in segment(self._text))
        examples.localised.extend(self._passages)
        return examples

    def spelling(self) -> Spelling:
        """People's, where they show enough. Words that they never wrote keep their own form."""
        lexicon, others = self.conventions.lexicon, self.outside + self._memory
        models = self.people if len(self.people) >= MIN_PAIRS else self.people + others
        spelling = learn_spelling(models, lexicon.original)
        if not (others or self._senses):
            return spelling
        if models and all(pair.target.text.islower() for pair, *_ in models[:100]):
            return spelling
        forms = self._forms([pair.target.text for pair, *_ in self._senses])
        forms |= learn_spelling(others, lexicon.original).forms
        forms |= self._forms([entry.target for entry in self.terms.entries])
        written = {word for pair in models for word in pair.words.target}
        kept = {word: form for word, form in forms.items() if word not in written}
        return replace(spelling, forms=kept | spelling.forms)

    def _forms(self, texts: Sequence[str]) -> dict[str, str]:
        """The words that these entries never write in small letters."""
        found = [(w, t[a:b]) for t in texts for w, a, b in tokenise(t, self.languages[1])]
        plain = {word for word, form in found if word == form}
        return {word: form for word, form in found if word not in plain}

    def word_table(self) -> dict[str, dict[str, int]]:
        """How often each source word has each translation."""
        others = self.outside + self._memory
        counts = _linked(self.people * (PEOPLE_WEIGHT if others else 1) + others)
        senses = [*self._wanted_senses(self.people), *self._entries]
        counts.update((one.source[0], " ".join(one.target)) for one in senses if not one.source[1:])
        table: defaultdict[str, dict[str, int]] = defaultdict(dict)
        for (source, target), times in counts.most_common():
            table[source][target] = times
        return table
