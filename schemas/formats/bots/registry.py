"""The platforms, and which of them a path holds a bot of."""

import re
from collections.abc import Iterator

from sluport.schemas.errors import UserError
from sluport.schemas.formats.bots.alexa import AlexaBot
from sluport.schemas.formats.bots.bot import Bot
from sluport.schemas.formats.bots.bundles import is_zip, open_bundle
from sluport.schemas.formats.bots.dialogflow import DialogflowBot
from sluport.schemas.formats.bots.rasa import RasaBot
from sluport.schemas.formats.catalogue import SEQ_FILES, file_name
from sluport.schemas.formats.records import Entry, LineOf
from sluport.schemas.formats.streams import Part, read_head
from sluport.schemas.turn import language_code

BOTS: dict[str, type[Bot]] = {one.platform: one for one in (RasaBot, DialogflowBot, AlexaBot)}
_FIRST_KEY = re.compile(r'\{\s*(?:"\w+"\s*:\s*"[^"]*"\s*,\s*)*"(\w+)"\s*:\s*[{\[]')
_BY_KEY = {
    "rasa_nlu_data": "rasa",
    **dict.fromkeys(("interactionModel", "languageModel", "dialog", "prompts"), "alexa"),
}


def platform_at(path: str) -> str | None:
    bundle = open_bundle(path)
    if not bundle.is_whole:
        return _of_json(path)
    if any(file_name(name) == SEQ_FILES[0] for name in bundle.names if "/" not in name):
        return None
    if DialogflowBot.holds(bundle):
        return "dialogflow"
    if AlexaBot.holds(bundle):
        return "alexa"
    if RasaBot.holds(bundle):
        return "rasa"
    if is_zip(bundle.path):
        cure = "give a Dialogflow ES export, or unpack the corpus"
        raise UserError("the zip file holds no bot", cure, bundle.path)
    return None


def _of_json(path: str) -> str | None:
    head = read_head(path)
    first = _FIRST_KEY.match(head)
    platform = _BY_KEY.get(first[1]) if first else None
    return None if platform == "alexa" and '"intents"' not in head else platform


def open_bot(path: str, platform: str, language: str | None = None) -> Bot:
    return BOTS[platform](open_bundle(path), language)


def read(part: Part, platform: str) -> Iterator[Entry]:
    bot = open_bot(part.path, platform, part.language)
    stated = {"language": language_code(bot.language)} if bot.language else {}
    for file, line, record, _ in bot.examples:
        place = LineOf(file, line) if bot.bundle.is_whole else line
        yield place, record if isinstance(record, UserError) else record | stated
