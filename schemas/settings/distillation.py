"""The `[tagger.distillation]` table of project.toml."""

from pydantic import Field

from sluport.schemas.settings.table import Table


class DistillationSettings(Table):
    variants: int = Field(
        default=20_000, ge=0, description="The most reworded turns for the teacher to label."
    )
    word_encoder: str | None = Field(
        default=None, min_length=1, description="The model, or folder, that finds near words."
    )
