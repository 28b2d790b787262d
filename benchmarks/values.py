"""Value normalisation against public cases, dateparser, text2num and Recognizers-Text.

    python benchmarks/values.py [cases] [public] [speed] [loading] [numbers] [languages] [hotels]
    python benchmarks/values.py --misses [FILE]

SLUPORT_DATA names the folder of public corpora. Times are CPU time.
"""

import csv
import gc
import hashlib
import json
import math
import os
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from datetime import date, datetime
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from babel import Locale, UnknownLocaleError
from babel.dates import format_date
from unicode_rbnf import FormatPurpose, RbnfEngine

from sluport.engines.corpus.sampling import filled
from sluport.engines.values.choice import Mentions
from sluport.engines.values.quantities import Duration
from sluport.engines.values.reader import Values
from sluport.engines.values.resources import Resources
from sluport.engines.values.rules import Rules
from sluport.engines.values.training import ValueExamples
from sluport.schemas.turn import Concept, Turn, outer_first

CASES_NOW = datetime(2013, 2, 12, 4, 30)
HOTELS_NOW = datetime(2022, 3, 15, 9, 0)
LANGUAGES = ("en", "fr", "it", "pl")
WRITTEN = ("en", "fr", "it", "de", "es", "pt", "nl", "ja", "zh", "tr", "ru", "ar")
PUBLIC = ("recognizers.tsv", "duckling.tsv")
# The languages in which Recognizers-Text's Python packages have any model.
CULTURES = {
    "en": "en-us",
    "fr": "fr-fr",
    "es": "es-es",
    "pt": "pt-br",
    "zh": "zh-cn",
    "ja": "ja-jp",
}
FOLDS = 10
Row = dict[str, Any]


class Case(NamedTuple):
    language: str
    kind: str
    text: str
    value: str
    now: datetime = CASES_NOW

    @property
    def half(self) -> int:
        """The rules were written with half 0 in view."""
        return hashlib.sha256(self.text.casefold().encode()).digest()[0] % 2


def read_cases(data: Path, names: Sequence[str] = ("cases.tsv",)) -> list[Case]:
    cases = []
    for name in names:
        with open(data / "values" / name, encoding="utf-8") as file:
            for row in csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE):
                now = row.pop("reference_time", None)
                cases.append(Case(**row, now=datetime.fromisoformat(now) if now else CASES_NOW))
    return cases


def judge(cases: Sequence[Case], new_reader: Callable[[], Callable[[Case], str | None]]) -> Row:
    """The best of three new readers is timed, after it has loaded each language and kind."""
    seconds = math.inf
    for read in (new_reader() for _ in range(3)):
        for case in {(case.language, case.kind): case for case in cases}.values():
            read(case._replace(text="7 january 1999 at 7"))
        gc.collect()
        start = time.process_time()
        values = [read(case) for case in cases]
        seconds = min(seconds, time.process_time() - start)
    return score(cases, values) | {"phrases_per_s": round(len(cases) / seconds)}


def score(cases: Sequence[Case], values: Sequence[str | None]) -> Row:
    right = sum(value == case.value for value, case in zip(values, cases, strict=True))
    wrong = len(cases) - right - values.count(None)
    return {
        "rows": len(cases),
        "right_%": round(100 * right / len(cases), 1),
        "wrong_%": round(100 * wrong / len(cases), 1),
    }


def our_reader() -> Callable[[Case], str | None]:
    rules = cache(Rules)
    return lambda case: rules(case.language).read(case.text, case.kind, case.now)


@cache
def dateparser_for(language: str, now: datetime) -> Any:
    from dateparser import DateDataParser

    settings: Any = {"RELATIVE_BASE": now, "PREFER_DATES_FROM": "future"}
    return DateDataParser([language], settings=settings)


def dateparser_reader() -> Callable[[Case], str | None]:
    def read(case: Case) -> str | None:
        found = dateparser_for(case.language, case.now).get_date_data(case.text).date_obj
        return found and found.strftime("%Y-%m-%d" if case.kind == "date" else "%Y-%m-%dT%H:%M")

    return read


@cache
def recognizers_model(language: str, kind: str) -> Any:
    """The model for a kind of value, or None where the Python packages have none."""
    from recognizers_date_time import DateTimeRecognizer
    from recognizers_number import NumberRecognizer
    from recognizers_number_with_unit import NumberWithUnitRecognizer

    maker, name = {
        "number": (NumberRecognizer, "get_number_model"),
        "ordinal": (NumberRecognizer, "get_ordinal_model"),
        "money": (NumberWithUnitRecognizer, "get_currency_model"),
    }.get(kind, (DateTimeRecognizer, "get_datetime_model"))
    try:
        return getattr(maker(CULTURES[language]), name)(CULTURES[language], False)
    except (KeyError, ValueError):
        return None


def recognizers_reader() -> Callable[[Case], str | None]:
    """For timing alone: its answers are not turned into our spelling."""

    def read(case: Case) -> str | None:
        now = () if case.kind in ("number", "ordinal", "money") else (case.now,)
        return str(recognizers_model(case.language, case.kind).parse(case.text, *now))

    return read


def text2num_reader() -> Callable[[Case], str | None]:
    from text_to_num import alpha2digit

    def read(case: Case) -> str | None:
        """It turns words into digits, so a result counts if it is digits, with any ending."""
        try:
            digits = alpha2digit(case.text, case.language, threshold=0)
        except ValueError:
            return None
        digits = digits.rstrip("stndrhemèº°ª") if case.kind == "ordinal" else digits
        return digits if digits.lstrip("-").replace(".", "", 1).isdecimal() else None

    return read


def cases(data: Path) -> Iterator[Row]:
    rows = read_cases(data)
    dates = [case for case in rows if case.kind in ("date", "datetime")]
    numbers = [case for case in rows if case.kind in ("number", "ordinal")]
    for name, subset, readers in (
        ("all cases", rows, {}),
        ("dates and datetimes", dates, {"dateparser": dateparser_reader}),
        ("numbers and ordinals", numbers, {"text2num": text2num_reader}),
    ):
        for system, reader in {"sluport": our_reader, **readers}.items():
            yield {"measure": name, "system": system, **judge(subset, reader)}


def public(data: Path) -> Iterator[Row]:
    rows, read = read_cases(data, PUBLIC), our_reader()
    groups = {language: [c for c in rows if c.language == language] for language in WRITTEN}
    groups["others"] = [case for case in rows if case.language not in WRITTEN]
    groups["all"] = rows
    for language, group in groups.items():
        for half in ((0,), (1,), (0, 1)):
            some = [case for case in group if case.half in half]
            scores = score(some, [read(case) for case in some])
            yield {"measure": "public cases", "language": language, "halves": half, **scores}


def speed(data: Path) -> Iterator[Row]:
    """Each phrase counts once, as sluport remembers those that it has read."""
    from dateparser.data.languages_info import language_order

    rows = list({case[:3]: case for case in read_cases(data, PUBLIC)}.values())
    known = [case for case in rows if case.language in language_order]
    dates = [case for case in known if case.kind in ("date", "datetime")]
    modelled = [case for case in rows if recognizers_model(case.language, case.kind)]
    for name, subset, reader in (
        ("dateparser", dates, dateparser_reader),
        ("dateparser", [case for case in dates if case.language in WRITTEN], dateparser_reader),
        ("Recognizers-Text", modelled, recognizers_reader),
    ):
        ours, theirs = judge(subset, our_reader), judge(subset, reader)
        yield {
            "measure": f"phrases a CPU second, on the rows that {name} takes",
            "languages": len({case.language for case in subset}),
            "rows": len(subset),
            "sluport": ours["phrases_per_s"],
            name: theirs["phrases_per_s"],
        }


def loading(data: Path) -> Iterator[Row]:
    script = (
        "import sys, time\n"
        "from sluport.engines.values.rules import Rules\n"
        "start = time.process_time()\n"
        "Rules.load(sys.argv[1]).read('15:30', 'datetime')\n"
        "print(round(1000 * (time.process_time() - start)))"
    )
    runs = {code: [sys.executable, "-c", script, code] for code in WRITTEN}
    least = {code: min(int(subprocess.check_output(runs[code])) for _ in range(2)) for code in runs}
    yield {"measure": "CPU milliseconds to a new process's first datetime", **least}


def by_num2words(number: int, language: str) -> str:
    from num2words import num2words

    # It misspells 18 after Italian hundreds.
    return str(num2words(number, lang=language)).replace("dicotto", "diciotto")


def numbers(data: Path) -> Iterator[Row]:
    for language in LANGUAGES:
        rules, engine = Rules(language), RbnfEngine.for_language(language)
        read = Counter[str]()
        for number in range(100_001):
            by_cldr = engine.format_number(number, ruleset_names=["spellout-numbering"]).text
            read["cldr"] += rules.read(by_cldr, "number") == str(number)
            read["num2words"] += rules.read(by_num2words(number, language), "number") == str(number)
        yield {"measure": "of 100,001 spelt numbers, read back", "language": language, **read}


def read_back(language: str) -> dict[str, bool]:
    """Whether a language reads all of a seeded sample of each thing that CLDR writes in it."""
    rules, engine = Rules(language), RbnfEngine.for_language(language)
    chance = random.Random(0)
    sample = [*range(1, 32), *(chance.randrange(10 ** chance.randint(2, 6)) + 1 for _ in range(70))]
    results = {}
    for kind, purpose in (("number", FormatPurpose.CARDINAL), ("ordinal", FormatPurpose.ORDINAL)):
        some = sample if kind == "number" else range(1, 101)
        try:
            spelt = {number: engine.format_number(number, purpose).text for number in some}
        except Exception:  # The speller has no such rules, or fails on them.
            continue
        results[kind] = all(rules.read(text, kind) == str(number) for number, text in spelt.items())
    try:
        locale = Locale.parse(language)
    except UnknownLocaleError:
        return results
    days = [date(1990 + 3 * month, month, chance.randint(1, 28)) for month in range(1, 13)]
    written = [(format_date(d, form, locale), d) for d in days for form in ("long", "full")]
    return results | {"date": all(rules.read(text, "date") == str(d) for text, d in written)}


def languages(data: Path) -> Iterator[Row]:
    codes = [code for code in RbnfEngine.get_supported_languages() if "_" not in code]
    results = {code: read_back(code) for code in codes if code not in (*LANGUAGES, *WRITTEN)}
    for kind in ("number", "ordinal", "date"):
        tried = {code: result[kind] for code, result in results.items() if kind in result}
        yield {
            "measure": f"languages without a rule file that read every {kind} of a sample",
            "languages": sum(tried.values()),
            "of": len(tried),
            "others": " ".join(code for code, is_right in tried.items() if not is_right),
        }


def hotel_value(name: str, slot: Row) -> str | None:
    """NLU++'s value in our spelling. Of periods, only lengths in days are taken to have one."""
    match slot.get("value", slot.get("values")):
        case {"year": year, "month": month, "day": day}:
            return f"{year}-{month:02}-{day:02}"
        case {"hour": hour, "minute": minute}:
            return f"{hour:02}:{minute:02}"
        case {"type": "relative", "days": days} if name == "date_period":
            return str(Duration(days=int(days)))
        case str(value) | int(value):
            return str(value)
    return None


def read_hotels(data: Path) -> list[Turn]:
    turns = []
    for number, line in enumerate(
        (data / "nlupp" / "hotels.jsonl").read_text("utf-8").splitlines()
    ):
        row = json.loads(line)
        slots = row.get("slots", {}).items()
        concepts = (Concept(name, *slot["span"], hotel_value(name, slot)) for name, slot in slots)
        turns.append(Turn(str(number), "en", row["text"], outer_first(concepts), time=HOTELS_NOW))
    return turns


def folds(turns: Sequence[Turn], count: int) -> Iterator[tuple[list[Turn], Sequence[Turn]]]:
    for fold in range(count):
        yield [turn for i, turn in enumerate(turns) if i % count != fold], turns[fold::count]


def train_hotel_values(turns: Sequence[Turn], folder: Path) -> Values:
    methods = filled(Mentions(Resources()), turns).choose_methods()
    filled(ValueExamples(methods), turns).train(folder, Resources(), "en")
    return Values.load(folder)


def hotels(data: Path) -> Iterator[Row]:
    from sluport.engines.metrics.concepts import concept_statistics
    from sluport.engines.tagging.tagger import load_tagger
    from sluport.engines.tagging.training import train_tagger
    from sluport.schemas.settings.tagger import TaggerSettings

    references: list[Turn] = []
    outputs: dict[tuple[str, bool], list[Turn]] = {}
    for train, test in folds(read_hotels(data), FOLDS):
        with tempfile.TemporaryDirectory() as scratch:
            values = train_hotel_values(train, Path(scratch, "values"))
            train_tagger(map(_without_crossings, train), Path(scratch, "tagger"), TaggerSettings())
            tagged = load_tagger(Path(scratch, "tagger")).tag([turn.text for turn in test])
        references += test
        for spans, found in (("tagged", tagged), ("reference", test)):
            for rules in (False, True):
                outputs.setdefault((spans, rules), []).extend(
                    replace(turn, concepts=values.fill(turn.text, f.concepts, turn.time, rules))
                    for turn, f in zip(test, found, strict=True)
                )
    for (spans, rules), hypotheses in outputs.items():
        scores = concept_statistics(references, hypotheses).scores()
        assert scores.values is not None
        yield {
            "measure": f"NLU++ hotels, {FOLDS} folds, {spans} spans",
            "system": "with rules" if rules else "statistical only",
            "name_cer": scores.cer,
            "name_with_value_cer": scores.value_cer,
            **{f"values_{name}": count for name, count in scores.values.model_dump().items()},
        }


def _without_crossings(turn: Turn) -> Turn:
    kept: list[Concept] = []
    for concept in turn.concepts:
        if not any(other.start <= concept.start < other.end < concept.end for other in kept):
            kept.append(concept)
    return replace(turn, concepts=tuple(kept))


PARTS = {
    part.__name__: part for part in (cases, public, speed, loading, numbers, languages, hotels)
}


def measure(parts: Sequence[str] = tuple(PARTS)) -> list[Row]:
    return [row for part in parts for row in PARTS[part](Path(os.environ["SLUPORT_DATA"]))]


if __name__ == "__main__":
    if sys.argv[1:2] == ["--misses"]:
        reader = our_reader()
        for missed in read_cases(Path(os.environ["SLUPORT_DATA"]), sys.argv[2:] or ["cases.tsv"]):
            if reader(missed) != missed.value:
                print(*missed, reader(missed) or "", sep="\t")
    else:
        for result in measure(sys.argv[1:] or tuple(PARTS)):
            print(json.dumps(result, ensure_ascii=False))
