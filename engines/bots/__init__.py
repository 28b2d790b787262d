"""Porting a bot, so that its code gets the same values in every language."""
