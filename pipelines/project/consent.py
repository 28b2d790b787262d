"""The user's consent to what a project would run or call.

A project may come from someone else, so naming a program or a service in it is not enough. Consent
is kept with the user, out of the project's reach.
"""

import os
from pathlib import Path
from typing import NamedTuple

from sluport.schemas.storage.store import fingerprint, write_record

ALLOW_VARIABLE = "SLUPORT_ALLOW"


class Consent(NamedTuple):
    # Where it holds: `./translate` is another program in another project.
    place: object
    terms: object

    @property
    def code(self) -> str:
        """What `ALLOW_VARIABLE` must hold, on a machine where nobody can run `sluport allow`."""
        return fingerprint(self.terms)

    @property
    def _path(self) -> Path:
        home = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
        return home / "sluport" / "allowed" / f"{fingerprint(self.place)}-{self.code}.json"

    def is_given(self) -> bool:
        codes = os.environ.get(ALLOW_VARIABLE, "").replace(",", " ").split()
        return self.code in codes or self._path.exists()

    def give(self, project_folder: str, what: str) -> None:
        """It replaces any that was given to other terms in this place."""
        self.revoke()
        write_record(str(self._path), {"project": project_folder, "allows": what})

    def revoke(self) -> None:
        for earlier in self._path.parent.glob(f"{fingerprint(self.place)}-*"):
            earlier.unlink()
