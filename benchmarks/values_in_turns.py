"""Puts generated times, dates and lengths into unseen turns, and judges what a caller receives.

    python benchmarks/values_in_turns.py [MODEL ...] [--split dev] [--misses]

With no model, it runs the standard benchmark from French to Italian and from English to Polish,
each with the source's own model. A value is right if the answer has it and no rival: another
value of its form, or a range of them, that the turn does not say. A rival makes it wrong.
A turn that is refused as out of scope keeps its concepts but fills no frame: those are counted too.
"""

import argparse
import re
import tempfile
import tomllib
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

from corpora import standard_project
from generated_values import NOW, Generator, Said

from sluport.pipelines import api

TURNS = 500
_SLOT = re.compile(r"\{(\w+)\}")
# What the turns' own words say, as "tonight" and "tomorrow" do.
_PARTS_OF_DAY = {"06:00/12:00", "12:00/18:00", "18:00/00:00", "18:00/06:00", "21:00/06:00"}
_CARRIERS_DAYS = {"2027-01-02", "2027-01-03", "2027-01-08"}


class Case(NamedTuple):
    text: str
    said: list[Said]
    # The values of the carrier's own words.
    others: set[str]


def cases(language: str, split: str, count: int = TURNS) -> Iterator[Case]:
    carriers = tomllib.loads(Path(__file__).with_name("carriers.toml").read_text("utf-8"))
    random = Random(f"{language} {split}")
    generator = Generator(language, random)
    while count:
        carrier = random.choice(carriers[split][language])
        slots = _SLOT.findall(carrier)
        halves = [slot for slot in slots if slot in ("evening", "morning")]
        said = {
            slot: generator.plain_clock(slot == "evening") if halves else getattr(generator, slot)()
            for slot in slots
        }
        text = carrier.format_map({slot: each.words for slot, each in said.items()})
        # "Tonight" cannot be on another day.
        is_today = re.search(r"tonight|stasera|ce soir|cet après|dziś", text) is not None
        if not (is_today and "day" in said):
            count -= 1
            days = _CARRIERS_DAYS if halves or is_today else set()
            yield Case(text, list(said.values()), _PARTS_OF_DAY | days)


def verdicts(case: Case, answer: dict[str, Any]) -> list[str]:
    given = {concept["value"] for concept in answer["concepts"]} - {None}
    rivals = given - case.others - {said.value for said in case.said}
    # A rival of a form that nothing in the turn has, such as a length for a day, is against all.
    stray = {_form(rival) for rival in rivals} - {_form(said.value) for said in case.said}
    return [
        "wrong"
        if stray or _form(said.value) in map(_form, rivals)
        else "right"
        if said.value in given
        else "absent"
        for said in case.said
    ]


def _form(value: str) -> str:
    return "P" if value.startswith("P") else re.sub(r"\d", "0", value.partition("/")[0])


def measure(models: Sequence[Any], split: str = "test", misses: bool = False) -> dict[str, Any]:
    """By language: the number of values, and the percentages right, wrong and absent."""
    rows = {}
    for model in models:
        interpreter = api.load(model)
        for language in interpreter.languages:
            made, tally = list(cases(language, split)), Counter[str]()
            refused = 0
            for case in made:
                answer = interpreter.tag(case.text, NOW)
                tally.update(judged := verdicts(case, answer))
                refused += judged.count("right") * bool(answer.get("out_of_scope"))
                if misses and set(judged) != {"right"}:
                    found = [(c["name"], c["text"], c["value"]) for c in answer["concepts"]]
                    print(
                        judged, answer["language"], case.text, [s.value for s in case.said], found
                    )
            shares = {
                v: round(100 * tally[v] / tally.total(), 1) for v in ("right", "wrong", "absent")
            }
            shares["right but refused"] = round(100 * refused / tally.total(), 1)
            rows[language] = {"values": tally.total(), **shares}
    return rows


def standard_models(folder: Path) -> list[Path]:
    projects = []
    for source, target in (("fr-FR", "it-IT"), ("en-US", "pl-PL")):
        project = standard_project(folder / target, source, target)
        project.write_text(project.read_text().replace("[source]", "[source]\nmodel = true"))
        api.run(project)
        projects.append(project)
    return projects


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*")
    parser.add_argument("--split", choices=["dev", "test"], default="test")
    parser.add_argument("--misses", action="store_true", help="print each turn that is not right")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        models = options.models or standard_models(Path(scratch))
        for language, row in measure(models, options.split, options.misses).items():
            print(language, row)


if __name__ == "__main__":
    main()
