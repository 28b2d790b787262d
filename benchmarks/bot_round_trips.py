"""Reads and writes bots, and counts what is lost. Exits with 1 if anything is.

    python benchmarks/bot_round_trips.py BOT...

Each is converted to itself, and compared byte for byte. Then its own turns are written as if they
were its Dutch ones, which takes every example through the platform's writer. Both projects are
read as plain JSON and YAML, with no code of sluport's.
"""

import json
import re
import sys
import tempfile
import zipfile
from pathlib import Path

import yaml

from sluport.pipelines import api
from sluport.pipelines.commands.bot_files import write_bundle
from sluport.pipelines.project.bots import bots_among
from sluport.schemas.formats.bots.bot import Port
from sluport.schemas.formats.bots.bundles import Edited

ENTITY = re.compile(r"\[([^\]]+)\](?:\(([^:)]+)(?::[^)]+)?\)|(\{[^}]+\}))")


def contents(path):
    if path.is_dir():
        found = {str(f.relative_to(path)): f.read_bytes() for f in path.rglob("*") if f.is_file()}
    else:
        with zipfile.ZipFile(path) as archive:
            found = {n: archive.read(n) for n in archive.namelist() if not n.endswith("/")}
    return {n: c for n, c in found.items() if not re.search(r"__MACOSX|\.sluport|\.git/|\.DS_", n)}


def leaves(value, path=()):
    """Each text or number with the keys that lead to it, whatever the order of lists."""
    if isinstance(value, dict):
        name = next(
            (value[k] for k in ("name", "value", "id") if isinstance(value.get(k), str)), ""
        )
        return {leaf for key, one in value.items() for leaf in leaves(one, (*path, name, key))}
    if isinstance(value, list):
        return {leaf for one in value for leaf in leaves(one, path)}
    return {(*path, value)}


def rasa_facts(content):
    document = yaml.load(content, yaml.BaseLoader)
    facts = leaves(
        {key: value for key, value in document.items() if key not in ("nlu", "language")}
    )

    def plain(match):
        entity = json.loads(match[3] or "{}")
        if "value" in entity:
            facts.add((match[1], entity["value"]))
        return str(
            (match[1], match[2] or entity["entity"], entity.get("role"), entity.get("group"))
        )

    for item in document.get("nlu", ()):
        (kind, name), examples = next(iter(item.items())), item["examples"]
        lines = [line[1:].strip() for line in examples.splitlines() if line.startswith("-")]
        lines = [ENTITY.sub(plain, line) if kind == "intent" else line for line in lines]
        facts.update((kind, name, line) for line in lines)
    return facts


def dialogflow_facts(name, content):
    value = json.loads(content)
    if "_usersays_" not in name:
        return {
            leaf for leaf in leaves(value) if "_entries_" not in name or leaf[-2] == "value"
        } | {
            (entry["value"], phrase.lower())
            for entry in (value if "_entries_" in name else ())
            for phrase in entry["synonyms"]
        }
    return {
        "".join(
            re.sub(
                r"\S(.*\S)?", lambda m, p=part: f"<{m[0]}|{p['alias']}|{p['meta']}>", part["text"]
            )
            if part.get("alias")
            else part["text"]
            for part in phrase["data"]
        ).lower()
        for phrase in value
    }


def facts(platform, name, content):
    if platform == "rasa":
        return rasa_facts(content)
    if platform == "dialogflow":
        return dialogflow_facts(name, content)
    spoken = {"samples", "synonyms"}
    return {
        (*leaf[:-1], " ".join(leaf[-1].lower().split())) if leaf[-2] in spoken else leaf
        for leaf in leaves(json.loads(content))
    }


def main():
    print(f"{'bot':50}{'platform':12}{'turns':>7}{'files':>7}{'changed':>9}{'facts':>8}{'lost':>6}")
    failed = False
    for path in map(Path, sys.argv[1:]):
        (bot,) = bots_among([str(path)], None)
        with tempfile.TemporaryDirectory() as folder:
            copy, port = (Path(folder, name + path.suffix * path.is_file()) for name in "ab")
            api.convert(path, copy)
            ported = bot.ported(Port("nl", bot.turns, {}))
            write_bundle(Edited(bot.bundle, ported.files), str(port), False, [str(path)])
            before, same, after = map(contents, (path, copy, port))
        changed = sum(same.get(name) != content for name, content in before.items())
        total, lost = 0, {name for name in before if name not in after}
        for name, content in after.items():
            source = name.replace("_nl.json", "_en.json").replace("nl-NL", "en-US")
            if before.get(name) != content:
                total += len(old := facts(bot.platform, source, before[source]))
                lost |= old - facts(bot.platform, name, content)
        label = "/".join(path.parts[-2:])[-48:]
        figures = f"{len(bot.turns):7}{len(before):7}{changed:9}{total:8}{len(lost):6}"
        print(f"{label:50}{bot.platform:12}{figures}", *sorted(map(str, lost))[:8], sep="\n  ")
        failed = failed or bool(changed or lost)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
