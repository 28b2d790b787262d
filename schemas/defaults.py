"""Defaults that commands show in their help, kept where reading them imports nothing."""

DEFAULT_ACOUSTIC_MODEL = "openai/whisper-small"
# The silence that ends a turn whose audio is streamed.
DEFAULT_PAUSE_SECONDS = 1.0
# For each language, by `train-speech`.
SYNTHESISED_TURNS = 600
