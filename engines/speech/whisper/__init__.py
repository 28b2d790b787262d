"""Whisper as a recogniser: its files, its network, and a search that knows the corpus."""
