"""The errors that are told in one line, because the program is not to blame for them."""


class UserError(Exception):
    """A mistake that the user can mend, told in one line: where, the cause, and the cure."""

    def __init__(
        self, cause: str, cure: str = "", path: str | None = None, line: int | None = None
    ) -> None:
        super().__init__(cause, cure, path, line)
        self.cause = cause
        self.cure = cure
        self.path = path
        self.line = line

    def at(self, path: str, line: int | None = None) -> "UserError":
        """The same mistake, placed in a file."""
        return UserError(self.cause, self.cure, path, line)

    def __str__(self) -> str:
        place = ":".join(str(part) for part in (self.path, self.line) if part is not None)
        what = "; ".join(filter(None, (self.cause, self.cure)))
        return " ".join((f"{place}: {what}" if place else what).splitlines())


class DamagedError(UserError):
    """A file that sluport stored no longer holds what was written to it."""


class OutageError(UserError):
    """A service is down or busy, so the same run may work later."""

    # How long to leave it alone, where it says so.
    seconds: float | None = None


class RunError(RuntimeError):
    """A run that the machine stopped, as with a full disk: nothing is wrong with the project."""

    # The exit status of the command.
    status = 1
