"""The commands `run` and `plan`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from ..errors import InputError

Targets = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="[TARGET]...",
        help="table1, figure1 ... figure10, claims, dynamics, curves or an experiment's name.",
        show_default=False,
    ),
]
Scale = Annotated[str | None, typer.Option(help="quick (the default), cpu or paper.")]
Config = Annotated[Path | None, typer.Option(help="Your own YAML, laid over the shipped config.")]
Record = Annotated[
    Path | None,
    typer.Option(
        metavar="FOLDER",
        help="Take finished results from here, and put new ones and the outputs here.",
    ),
]


def run(
    targets: Targets = None,
    scale: Scale = None,
    config: Config = None,
    record: Record = None,
    profile: Annotated[str | None, typer.Option(help="default, slurm or a folder.")] = None,
    log: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Write Snakemake's log here, and show only the progress."
        ),
    ] = None,
) -> None:
    """Run the workflow in this folder. Arguments after -- go to Snakemake."""
    if sys.platform == "win32":
        raise InputError("The workflow needs Linux or macOS. On Windows, run it under WSL.")
    from ..workflow.launch.launcher import launch

    passed_on = sys.argv[sys.argv.index("--") + 1 :] if "--" in sys.argv else []
    own = (targets or [])[: len(targets or []) - len(passed_on)]
    try:
        status = launch(own, _chosen(scale, record), config, profile, passed_on, log)
    except KeyboardInterrupt as stop:
        print("\nStopped. Finished models are kept; the same command resumes.", file=sys.stderr)
        status = getattr(stop, "status", 130)
    raise typer.Exit(status)


def plan(
    targets: Targets = None, scale: Scale = None, config: Config = None, record: Record = None
) -> None:
    """Show the models, jobs and hours that a run needs, and what is already done."""
    from ..workflow.config.load import load_config
    from ..workflow.config.study import Study
    from ..workflow.launch.plan import print_plan

    print_plan(Study(load_config(config, **_chosen(scale, record))), targets or [])


def _chosen(scale: str | None, record: Path | None) -> dict[str, str]:
    """The options that stand for keys of the config."""
    given = {"scale": scale, "record": record and str(record.absolute())}
    return {key: value for key, value in given.items() if value}
