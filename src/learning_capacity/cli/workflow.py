"""The commands `run`, `plan` and `pack`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from ..errors import InputError, plain_warnings

_INTERRUPTED_STATUS = 130  # a shell's status for Ctrl-C: 128 + SIGINT

Targets = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="[TARGET]...",
        help="What to make: table1, figure1 ... figure10, claims, dynamics, or an experiment's "
        "name. By default, all of the paper's outputs, or the experiments in your --config.",
        show_default=False,
    ),
]
Scale = Annotated[
    str | None,
    typer.Option(
        metavar="NAME",
        help="How much to train: quick (minutes, the default), cpu (days) or paper (a cluster).",
    ),
]
ConfigFile = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE", help="A YAML file with your experiments, or with changes to the paper's."
    ),
]
RecordFolder = Annotated[
    Path | None,
    typer.Option(
        metavar="FOLDER",
        help="A folder of finished results, such as figures. Only what it lacks is trained, and "
        "new results and figures go there.",
    ),
]


def run(
    targets: Targets = None,
    scale: Scale = None,
    config: ConfigFile = None,
    record: RecordFolder = None,
    profile: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="Where jobs run: default (this machine), slurm, or the folder of a Snakemake "
            "profile.",
        ),
    ] = None,
    log: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Write Snakemake's log to this file, and show only the progress."
        ),
    ] = None,
) -> None:
    """Train the models behind the targets, and draw their tables and figures.

    The outputs go to results/SCALE in the current folder. The same command resumes a run that was
    stopped. Arguments after -- go to Snakemake, as in `-- --dry-run` or `-- --cores 4`.
    """
    if sys.platform == "win32":
        raise InputError("The workflow needs Linux or macOS. On Windows, run it under WSL.")
    from ..workflow.launch.launcher import launch

    targets = targets or []
    snakemake_arguments = []
    if "--" in sys.argv:  # typer has appended what follows it to the targets
        snakemake_arguments = sys.argv[sys.argv.index("--") + 1 :]
        targets = targets[: len(targets) - len(snakemake_arguments)]
    try:
        status = launch(
            targets,
            config_file=config,
            config_keys=_config_keys(scale, record),
            profile=profile,
            snakemake_arguments=snakemake_arguments,
            log=log,
        )
    except KeyboardInterrupt as interruption:
        print("\nStopped. Finished models are kept; the same command resumes.", file=sys.stderr)
        # The launcher's `Stopped` has the status for its signal. A plain interrupt has none.
        status = getattr(interruption, "status", _INTERRUPTED_STATUS)
    raise typer.Exit(status)


def plan(
    targets: Targets = None,
    scale: Scale = None,
    config: ConfigFile = None,
    record: RecordFolder = None,
) -> None:
    """Show how many models, jobs and hours a run needs, and how much is already done."""
    from ..workflow.config.load import load_config
    from ..workflow.config.study import Study
    from ..workflow.launch.plan import print_plan

    with plain_warnings():
        study = Study(load_config(config, **_config_keys(scale, record)))
        print_plan(study, targets or [])


def pack(
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="A new folder to write.")],
    targets: Targets = None,
    scale: Scale = None,
    config: ConfigFile = None,
    record: RecordFolder = None,
) -> None:
    """Pack a run's training into a folder, for a machine without a network or Snakemake.

    Copy FOLDER there, run `sh train.sh` in it, and copy its `results` back over yours. Then `run`,
    with the same options, finds the models and draws the outputs.
    """
    from ..workflow.config.load import load_config
    from ..workflow.config.study import Study
    from ..workflow.launch.pack import pack as write_pack

    with plain_warnings():
        study = Study(load_config(config, **_config_keys(scale, record)))
        jobs = write_pack(study, targets or [], folder)
    if not jobs:
        print("There is nothing left to train.")
        return
    print(
        f"Packed {len(jobs)} job(s). On the other machine, run: sh {folder.name}/train.sh\n"
        f"Then copy {folder.name}/results back over {study.settings.results_dir}."
    )


def _config_keys(scale: str | None, record: Path | None) -> dict[str, str]:
    """Return the keys of the config that these options set."""
    keys = {}
    if scale:
        keys["scale"] = scale
    if record:
        keys["record"] = str(record.absolute())
    return keys
