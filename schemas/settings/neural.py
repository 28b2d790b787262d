"""The `[tagger.neural]` table of project.toml."""

from typing import Literal

from pydantic import Field

from sluport.schemas.settings.table import Table


class NeuralSettings(Table):
    encoder: str = Field(
        default="FacebookAI/xlm-roberta-base",
        min_length=1,
        description="A model's name on Hugging Face, or its folder.",
    )
    revision: str | None = Field(
        default=None, description="The commit, tag or branch of a named model."
    )
    epochs: int | None = Field(
        default=None,
        ge=1,
        description="Passes over the corpus; by default 4, or more for a small one.",
    )
    learning_rate: float = Field(default=8e-5, gt=0, le=0.1, description="That of the top layer.")
    frozen: float = Field(
        default=0.25,
        ge=0,
        le=1,
        description="The share of the layers, from the lowest, left as they are.",
    )
    device: Literal["auto", "cpu", "cuda"] = Field(default="auto", description="Where to train.")
    threads: int | None = Field(
        default=None, ge=1, description="For training; by default, one a core."
    )
