"""The command line. Commands import what they need when they run, so `--help` answers at once."""

import os
from typing import Annotated

import typer

from ..errors import exit_on_bad_input
from ..origin import __version__
from .estimate import estimate
from .fit import fit
from .verify import verify
from .workflow import pack, plan, run

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(estimate)
app.command()(fit)
app.command()(run)
app.command()(plan)
app.command()(pack)
app.command()(verify)


def _print_version(is_wanted: bool) -> None:
    if is_wanted:
        print(f"learning-capacity {__version__}")
        raise typer.Exit


@app.callback()
def _global_options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, help="Show the version and exit."),
    ] = False,
) -> None:
    """More data, or another model? Measure learning curves, and forecast what more rows bring."""


def main() -> None:
    # Arrow's own allocator holds on to hundreds of MB after reading a large table.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    with exit_on_bad_input():
        app(prog_name="learning-capacity")
