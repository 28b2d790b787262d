"""A project's `[decoder] binary`, which needs the user's consent unless it is their own Moses."""

import os
from pathlib import Path

from sluport.pipelines.project.consent import Consent
from sluport.schemas.errors import UserError
from sluport.schemas.project import Project
from sluport.schemas.settings.decoder import DecoderSettings
from sluport.schemas.storage import files


def _is_installed_moses(binary: str, project: Project) -> bool:
    """A program of another name, such as `sh`, could be made to run a file of the project's."""
    path = Path(os.path.expanduser(binary))
    if "moses" not in path.name.lower():
        return False
    if binary == path.name:
        return True
    # `..` and /proc/self/cwd reach what was unpacked beside the project, wherever that is.
    if not path.is_absolute() or ".." in path.parts or path.parts[1] == "proc":
        return False
    own = (files.join(files.real(folder), "") for folder in (project.folder, project.output))
    return not files.real(path).startswith(tuple(own))


def decoder_consent(project: Project) -> Consent | None:
    """None if none is needed."""
    settings = project.settings.decoder
    if settings.engine != "moses" or _is_installed_moses(settings.binary, project):
        return None
    return Consent([files.real(project.folder), "decoder"], ["decoder", settings.binary])


def allowed_decoder(project: Project) -> DecoderSettings:
    """Raises `UserError` if it would run a program that the user has not agreed to."""
    settings = project.settings.decoder
    if (consent := decoder_consent(project)) and not consent.is_given():
        cause = f"`decoder.binary` would run the program {settings.binary!r}"
        raise UserError(cause, "if you want that, run `sluport allow`", project.path)
    return settings
