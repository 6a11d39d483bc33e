"""The command line. Commands import what they need when they run, so `--help` answers at once."""

import typer

from ..errors import exit_on_bad_input
from .estimate import estimate
from .fit import fit
from .verify import verify
from .workflow import pack, plan, run

app = typer.Typer(
    help="More data, or another model? Measure the learning capacity C(N) = -N² dU/dN.",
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


def main() -> None:
    with exit_on_bad_input():
        app(prog_name="learning-capacity")
