"""The `[logs]` table of project.toml."""

from pydantic import Field

from sluport.schemas.settings.table import Table


class LogSettings(Table):
    max_lines: int = Field(
        default=50_000, ge=1, le=500_000, description="Past this many distinct lines, use a sample."
    )
    min_lines: int = Field(
        default=3,
        ge=1,
        description="So many different lines must hold a rare word before a model may.",
    )
