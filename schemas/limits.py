"""Sizes past which input is refused. docs/reference.md states them for users."""

MAX_LINE_BYTES = 1_000_000
MAX_TEXT_CHARACTERS = 5_000
MAX_TOKENS = 1_000
MAX_NESTING = 16
# For archives, which are unpacked whole: workbooks and exported models.
MAX_UNPACKED_BYTES = 2**30
# For a bot's zip file, which is unpacked into memory.
MAX_BOT_BYTES = 2**28
MAX_BOT_FILES = 50_000
# For what is parsed whole, at many times its size in memory: each takes about 1 GB at its limit.
MAX_DOCUMENT_BYTES = 2**27
MAX_XML_BYTES = 2**26
MAX_YAML_BYTES = 2**25
# A key or a value of YAML takes about 400 bytes, however short it is.
MAX_YAML_NODES = 3_000_000
# Corpora pack about tenfold. The ratio lets a large one stream and stops a bomb within seconds.
MAX_PACKING_RATIO = 500
PACKING_RATIO_FROM_BYTES = 2**23
# Translation cannot be learnt from fewer human translations.
MIN_PAIRS = 20
# From fewer turns by people, an estimate or a forecast would say next to nothing.
MIN_ESTIMATE_TURNS = 50
# Three minutes of fast speech are about as much text as a turn may hold.
MAX_AUDIO_SECONDS = 180
MAX_AUDIO_BYTES = 2**26
# For the graph of a trained recogniser, over all its languages. Each takes about ten minutes.
MAX_GRAPH_WORDS = 500_000
MAX_GRAPH_NGRAMS = 5_000_000
MAX_HYPOTHESES = 200
MAX_NBEST_CHARACTERS = 50_000
# Of a text that the results of a run quote.
MAX_QUOTED_CHARACTERS = 300


def clipped(text: str, most: int = MAX_QUOTED_CHARACTERS) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"
