"""Snakemake's own options: those of a profile, and those that the user passes after `--`."""

import io
import re
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from contextlib import redirect_stderr
from pathlib import Path

import joblib

from ...errors import InputError, suggest
from ...settings import Json
from ..config.load import workflow_folder
from ..config.yaml_file import read_yaml

# With one of these options, Snakemake runs no job.
_OPTIONS_THAT_RUN_NOTHING = (
    "conda_cleanup_envs",
    "conda_create_envs_only",
    "d3dag",
    "dag",
    "delete_all_output",
    "detailed_summary",
    "dryrun",
    "filegraph",
    "lint",
    "list_changes",
    "list_conda_envs",
    "list_rules",
    "list_target_rules",
    "rulegraph",
    "summary",
    "touch",
    "unlock",
)
_DEFAULT_RATE_LIMIT = (100, 1)  # jobs in so many seconds

_SETS_CORES = re.compile(r"--(cores|jobs)\b|-[cj]")


def parse_options(
    profile: str | None, snakemake_arguments: Sequence[str], snakefile: Path | None = None
) -> tuple[ArgumentParser, Namespace]:
    """Return Snakemake's parser and its options. A local run takes all cores unless it is told."""
    arguments = [
        "--snakefile",
        str(snakefile or workflow_folder() / "Snakefile"),
        "--workflow-profile",
        str(_profile_folder(profile)),
        *snakemake_arguments,
    ]
    parser, options = _parse(arguments)
    user_sets_cores = any(map(_SETS_CORES.match, snakemake_arguments))
    profile_sets_cores = profile and (options.cores or options.jobs)
    if runs_locally(options) and not (user_sets_cores or profile_sets_cores):
        # Unlike Snakemake, joblib heeds a container's CPU quota.
        parser, options = _parse([*arguments, "--cores", str(joblib.cpu_count())])

    # Under a rate limit, each finished job leaves a timer that wakes the scheduler for ever after.
    # A hundred jobs in, that takes a third of a core. The default limit is never reached anyway.
    limit = options.max_jobs_per_timespan
    if limit and (limit.max_jobs, limit.timespan) == _DEFAULT_RATE_LIMIT:
        options.max_jobs_per_timespan = None
    options.rerun_incomplete = True
    return parser, options


def user_config_of(config_file: Path | None, options: Namespace) -> Json:
    """Merge our --config file, Snakemake's --configfile, and its --config. Later ones win."""
    from snakemake.cli import parse_config
    from snakemake.utils import update_config

    user_config = read_yaml(config_file) if config_file else {}
    for path in options.configfile or ():
        update_config(user_config, read_yaml(Path(path)))
    try:
        update_config(user_config, parse_config(options.config))
    except ValueError as error:
        raise InputError(f"After --, --config takes KEY=VALUE. {error}") from None
    return user_config


def runs_jobs(options: Namespace) -> bool:
    """Whether Snakemake will run jobs, and not only list, draw or report them."""
    if options.report and not options.report_after_run:
        return False
    return not any(getattr(options, name, None) for name in _OPTIONS_THAT_RUN_NOTHING)


def runs_locally(options: Namespace) -> bool:
    return options.executor in (None, "local")


def uses_conda(options: Namespace) -> bool:
    methods = {method.name for method in options.software_deployment_method}
    return options.use_conda or "CONDA" in methods


def _profile_folder(profile: str | None) -> Path:
    """Return the folder of a shipped profile by its name, or else take the name as a path."""
    shipped = {path.name: path for path in (workflow_folder() / "profiles").iterdir()}
    name = profile or "default"
    folder = shipped.get(name, Path(name))
    if not folder.is_dir():
        raise InputError(f"There is no profile {name!r}. {suggest(name, shipped)}")
    for file in folder.glob("*.yaml"):
        read_yaml(file)  # for a clear message if it is not valid
    return folder


def _parse(arguments: list[str]) -> tuple[ArgumentParser, Namespace]:
    """Parse Snakemake's arguments, and turn its refusal into a short `InputError`."""
    from snakemake.cli import parse_args

    messages = io.StringIO()  # a refusal starts with pages of usage
    try:
        with redirect_stderr(messages):
            return parse_args(arguments)
    except SystemExit as exit_request:
        if not exit_request.code:  # --help or --version
            raise
        cause = messages.getvalue().splitlines()[-1]
    except Exception as error:
        cause = str(error)
    cause = cause.split("rror: ", 1)[-1]  # after "error: " or "Error: "
    raise InputError(
        f"Snakemake refuses its arguments or its profile: {cause}. "
        "See `learning-capacity run -- --help`."
    )
