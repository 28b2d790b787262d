"""The bots among a project's corpora. Each stays where its owner keeps it."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from sluport.schemas.formats.catalogue import PLATFORMS, extension, format_to_read, platform_at
from sluport.schemas.storage import files

if TYPE_CHECKING:
    from sluport.schemas.formats.bots.bot import Bot


def bot_in_folder(path: str, language: str) -> "Bot | None":
    """None for any other folder, whose files are each read as a corpus."""
    if not files.is_folder(path) or not (platform := platform_at(path)):
        return None
    from sluport.schemas.formats.bots.registry import open_bot

    bot = open_bot(files.absolute(path), platform, language)
    return None if bot.is_among_corpora else bot


def bots_among(paths: Iterable[str], language: str | None) -> list["Bot"]:
    """Rasa's loose files are one bot, since a synonym in one holds in all."""
    platforms = {
        path: format
        for path in paths
        if extension(path) in (".yml", ".yaml", ".json", ".zip") or files.is_folder(path)
        if (format := format_to_read(path)) in PLATFORMS
    }
    if not platforms:
        return []
    from sluport.schemas.formats.bots.bundles import Bundle
    from sluport.schemas.formats.bots.rasa import RasaBot
    from sluport.schemas.formats.bots.registry import open_bot

    bots = [open_bot(path, platform, language) for path, platform in platforms.items()]
    loose = [bot for bot in bots if isinstance(bot, RasaBot) and not bot.bundle.is_whole]
    joined = [RasaBot(Bundle(*(bot.bundle.path for bot in loose)), language)] if loose else []
    return [*joined, *(bot for bot in bots if bot not in loose)]
