"""The `sluport` command. A mistake is told in one line; only a fault of ours has a traceback."""

import atexit
import gc
import os
import signal
import sys
from importlib.util import find_spec
from typing import Annotated

import typer

from sluport.cli import jobs, runs, speech, steps, understand
from sluport.cli.terminal import tell
from sluport.schemas.errors import RunError, UserError

app = typer.Typer(
    help="Port a spoken-language-understanding system to a new language.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for commands in (jobs, understand, speech, steps, runs):
    app.add_typer(commands.app)


def _show_version(wanted: bool) -> None:
    if wanted:
        from sluport.schemas.version import build

        print(f"sluport {build()}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    pass


def _fail(message: object, status: int) -> None:
    tell(" ".join(f"sluport: {message}".splitlines()))
    sys.exit(status)


def main() -> None:
    # Idle BLAS threads cost start-up time, and no array here is large enough to gain from them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    # Python's own way to die of it would leave unpacked models and partial files behind.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    # Or the interpreter would search all that the libraries made for cycles, just to exit.
    # Triton, which torch may load, would take what is then left of it for a leak, and list it.
    atexit.register(lambda: None if "triton" in sys.modules else gc.freeze())
    try:
        app(prog_name="sluport")
    except UserError as error:
        _fail(error, 2)
    except (
        FileNotFoundError,
        FileExistsError,
        PermissionError,
        IsADirectoryError,
        NotADirectoryError,
    ) as error:
        _fail(f"{error.filename}: {error.strerror}; check the path" if error.filename else error, 2)
    except RunError as error:
        _fail(error, error.status)
    except OSError as error:
        _fail(error, 1)
    except ModuleNotFoundError as error:
        if find_spec("apache_beam"):
            raise
        cure = "install the whole of sluport, with `pip install .` in its clone"
        _fail(f"this command needs {error.name}, which the serving install lacks; {cure}", 2)
    except Exception as error:
        from sluport.schemas.storage.files import is_store_failure

        if not is_store_failure(error):
            raise
        _fail(f"the object store cannot be used: {error}", 1)
