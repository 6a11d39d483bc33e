"""Starts Snakemake: one controller per folder, which clears up after any that was killed."""

import io
import os
import shutil
import sys
from argparse import Namespace
from collections.abc import Sequence
from contextlib import redirect_stderr, suppress
from pathlib import Path
from typing import Any

import joblib
import yaml

from ...errors import InputError, plain_warnings, require_torch, suggest
from ...files import atomic_path, digest
from ...origin import origin_here
from ...settings import Json
from ...store.folder import Store
from ..config.load import read_yaml, resolve, workflow_folder
from ..config.resources import LOCAL_GPUS
from ..config.study import Study
from ..steps.local_gpus import gpus_for_jobs
from ..steps.step import ERROR_FILE_VARIABLE
from . import cluster
from .controller import STATE, Stopped, noting_signals, sole_controller
from .watching import summary, watching

# With one of these options, Snakemake runs no job.
_RUNS_NOTHING = (
    *("dryrun", "touch", "dag", "rulegraph", "filegraph", "d3dag", "lint", "unlock", "summary"),
    *("detailed_summary", "list_rules", "list_target_rules", "list_changes", "list_conda_envs"),
    *("conda_create_envs_only", "conda_cleanup_envs", "delete_all_output"),
)


def launch(
    targets: Sequence[str],
    chosen: dict[str, str],
    config: Path | None,
    profile: str | None,
    passed_on: Sequence[str],
    log: Path | None = None,
) -> int:
    """Run Snakemake in this process, so that killing one kills the other. Gives the exit status."""
    from snakemake.cli import args_to_api

    parser, options = _parse(profile, passed_on)
    own = _own_config(config, options) | chosen
    log = log and log.absolute()
    if options.directory:
        _enter(Path(options.directory))
    with plain_warnings():
        study = Study(resolve(read_yaml(workflow_folder() / "config.yaml"), own))
        options.targets = {*targets, *options.targets} or {"all"}
        # What follows -- may also name a file or a rule.
        named = sorted({*targets, *options.targets & {"all", *study.targets}})
        jobs = study.due_jobs(named)
        if study.record:
            _announce_record(study, named)
        store = Store(study.store)
    reports = options.report and not options.report_after_run
    runs = not reports and not any(getattr(options, name, None) for name in _RUNS_NOTHING)
    on_cluster = options.executor == "slurm"
    if on_cluster:
        cluster.check_site(study.settings, ask_slurm=runs)
        cluster.warn_of_long_jobs(study.settings, jobs)
    if runs:
        _check_software(options, any(job.uses_torch for job in jobs))

    with sole_controller():
        if runs:
            cluster.wait_for_earlier_jobs()
            store.remove_partial_files()
        if runs and on_cluster:
            cluster.note_use()
        options.configfile, options.config, options.directory = [_frozen(own)], None, None
        options.rerun_incomplete = True
        _drop_default_rate_limit(options)
        if runs and options.executor in (None, "local") and any(job.uses_torch for job in jobs):
            _one_network_job_per_gpu(options, study.settings.device)
        error_file = (STATE / "error.txt").resolve()
        error_file.unlink(missing_ok=True)
        os.environ[ERROR_FILE_VARIABLE] = str(error_file)
        with (
            watching(study, named if runs else [], log if runs else None),
            noting_signals(not on_cluster) as seen,
        ):
            succeeded = args_to_api(options, parser)
        if seen:
            raise Stopped(seen[0])
        if not succeeded and error_file.exists() and error_file.stat().st_size:
            raise InputError(error_file.read_text(encoding="utf-8"))
    if runs and log:
        print(summary(study, named, log, succeeded), file=sys.stderr)
    elif succeeded and runs:
        print(f"The outputs are in {study.settings.record or study.folder}.", file=sys.stderr)
    return 0 if succeeded else 1


def _announce_record(study: Study, targets: Sequence[str]) -> None:
    curves, analyses = study.due(targets)
    for name, reason in [(one.name, study.why_due(one)) for one in (*curves, *analyses)]:  # type: ignore[attr-defined,arg-type]
        print(f"To train: {name} ({reason}).", file=sys.stderr)
    if not (curves or analyses):
        print("The record is current, so nothing is trained.", file=sys.stderr)
    elif origin_here().commit.endswith("-dirty"):
        print(
            "Warning: the checkout has edits that are not committed, so what is trained now is "
            "recorded as dirty, and no commit gives it again. Commit first.",
            file=sys.stderr,
        )


def _parse(profile: str | None, passed_on: Sequence[str]) -> tuple[Any, Namespace]:
    from snakemake.cli import parse_args

    shipped = {path.name: path for path in (workflow_folder() / "profiles").iterdir()}
    folder = shipped.get(profile or "default", Path(profile or "."))
    if not folder.is_dir():
        raise InputError(f"There is no profile {profile!r}. {suggest(str(profile), shipped)}")
    for file in folder.glob("*.yaml"):
        read_yaml(file)
    own = ["--snakefile", str(workflow_folder() / "Snakefile"), "--workflow-profile", str(folder)]
    try:
        with redirect_stderr(io.StringIO()) as said:  # a refusal starts with pages of usage
            parser, options = parse_args([*own, *passed_on])
    except (SystemExit, Exception) as error:
        if isinstance(error, SystemExit) and not error.code:  # --help or --version
            raise
        cause = said.getvalue().splitlines()[-1] if isinstance(error, SystemExit) else str(error)
        raise InputError(
            f"Snakemake refuses its arguments or its profile: {cause.split('rror: ', 1)[-1]}. "
            "See `learning-capacity run -- --help`."
        ) from None
    is_open = not profile or not (options.cores or options.jobs)
    is_open &= not any(word.startswith(("--cores", "-c", "--jobs", "-j")) for word in passed_on)
    if options.executor in (None, "local") and is_open:  # joblib heeds a container's CPU quota
        return _parse(profile, [*passed_on, "--cores", str(joblib.cpu_count())])
    return parser, options


def _own_config(config: Path | None, options: Namespace) -> Json:
    """Later ones win: our --config file, Snakemake's --configfile and --config, and --scale."""
    from snakemake.cli import parse_config
    from snakemake.utils import update_config

    own: Json = {}
    for path in filter(None, [config, *(options.configfile or ())]):
        update_config(own, read_yaml(Path(path)))
    try:
        update_config(own, parse_config(options.config))
    except ValueError as error:
        raise InputError(f"After --, --config takes KEY=VALUE. {error}") from None
    return own


def _drop_default_rate_limit(options: Namespace) -> None:
    """Under a limit, each finished job leaves a timer that wakes the scheduler for ever after.

    A hundred jobs in, that takes a third of a core. The default is never reached anyway.
    """
    limit = options.max_jobs_per_timespan
    if limit and (limit.max_jobs, limit.timespan) == (100, 1):
        options.max_jobs_per_timespan = None


def _one_network_job_per_gpu(options: Namespace, device: str) -> None:
    count = gpus_for_jobs(device, same_torch=not _uses_conda(options))
    if count and LOCAL_GPUS not in options.resources:
        options.resources[LOCAL_GPUS] = count


def _enter(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        os.chdir(folder)
    except OSError as error:
        raise InputError(f"Cannot work in {folder}: {error.strerror}. Choose another.") from error


def _uses_conda(options: Namespace) -> bool:
    methods = {method.name for method in options.software_deployment_method}
    return options.use_conda or "CONDA" in methods


def _check_software(options: Namespace, needs_torch: bool) -> None:
    if _uses_conda(options):
        if not (shutil.which("conda") or os.environ.get("CONDA_EXE") or options.conda_base_path):
            raise InputError("--sdm conda needs conda. Install Miniforge, or load its module.")
    elif needs_torch:
        require_torch("Training networks")


def _frozen(own: Json) -> Path:
    """A copy of the config that never changes: a cluster job reads it when it leaves the queue."""
    text = yaml.safe_dump(own, sort_keys=False)
    path = STATE / "configs" / f"{digest(text)}.yaml"
    with suppress(OSError):
        if path.read_text(encoding="utf-8") == text:
            return path.resolve()
    with atomic_path(path) as partial:
        partial.write_text(text, encoding="utf-8")
    return path.resolve()
