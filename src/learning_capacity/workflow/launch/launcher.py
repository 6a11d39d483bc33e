"""Starts Snakemake for `learning-capacity run`, after refusing what would fail later.

A *record* is a folder of finished results that runs add to. A job is *due* unless the record holds
its result up to date. The *store* keeps the predictions of every trained model.
"""

import os
import shutil
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import yaml

from ...errors import InputError, plain_warnings, require_torch
from ...files import digest, write_bytes
from ...origin import current_commit
from ...progress import to_stderr
from ...settings import Json
from ...store.folder import Store
from ..config.load import resolve
from ..config.resources import LOCAL_GPUS
from ..config.study import Study
from ..steps.local_gpus import gpus_for_jobs
from ..steps.step import ERROR_FILE_VARIABLE
from . import cluster
from .controller import STATE, Stopped, noting_signals, sole_controller
from .options import parse_options, runs_jobs, runs_locally, user_config_of, uses_conda
from .watching import showing_progress, summary


def launch(
    targets: Sequence[str],
    *,
    config_file: Path | None,
    config_keys: Json,
    profile: str | None,
    snakemake_arguments: Sequence[str],
    log: Path | None = None,
) -> int:
    """Run Snakemake in this process, so that killing one kills the other. Return the exit status.

    `config_keys` are top-level keys that win over all config files.
    """
    parser, options = parse_options(profile, snakemake_arguments)
    user_config = user_config_of(config_file, options) | config_keys
    log = log.absolute() if log else None
    if options.directory:
        _enter(Path(options.directory))

    options.targets = {*targets, *options.targets} or {"all"}
    with plain_warnings():
        study = Study(resolve(user_config))
        # What follows -- may also name a file or a rule, which Snakemake alone knows.
        known_targets = options.targets & {"all", *study.targets}
        targets = sorted({*targets, *known_targets})
        _check_run(study, targets, options)

    with sole_controller():
        # These three options have been applied above, so Snakemake must not apply them again.
        options.configfile = [_frozen_copy(user_config)]
        options.config = None
        options.directory = None
        if not runs_jobs(options):
            return 0 if run_snakemake(parser, options) else 1
        _prepare_run(study, targets, options)
        with showing_progress(study, targets, log):
            succeeded = run_snakemake(parser, options)

    if log:
        to_stderr(summary(study, targets, log, succeeded))
    elif succeeded:
        to_stderr(f"The outputs are in {study.output_folder}.")
    return 0 if succeeded else 1


def _check_run(study: Study, targets: Sequence[str], options: Namespace) -> None:
    """Say what a record lacks. Refuse a run that the store, cluster or software cannot serve."""
    jobs = study.due_jobs(targets)
    if study.record:
        _announce_due_results(study, targets)
    Store(study.store)  # refuses a newer format
    if options.executor == "slurm":
        cluster.check_site_settings(study.settings)
        if runs_jobs(options):
            cluster.check_partitions(study.settings)
        cluster.warn_of_long_jobs(study.settings, jobs)
    if not runs_jobs(options):
        return
    if uses_conda(options):
        if not (shutil.which("conda") or os.environ.get("CONDA_EXE") or options.conda_base_path):
            raise InputError("--sdm conda needs conda. Install Miniforge, or load its module.")
    elif any(job.uses_torch for job in jobs):
        require_torch("Training networks")


def _announce_due_results(study: Study, targets: Sequence[str]) -> None:
    """Say what will be trained and why, and warn if no commit could reproduce it."""
    due = study.due_results(targets)
    for result in due:
        to_stderr(f"To train: {result.name} ({study.why_due(result)}).")
    if not due:
        to_stderr("The record is current, so nothing is trained.")
    elif current_commit().endswith("-dirty"):
        to_stderr(
            "Warning: the checkout has uncommitted edits, so the record cannot name a commit that "
            "reproduces the new models. Commit first."
        )


def _prepare_run(study: Study, targets: Sequence[str], options: Namespace) -> None:
    """Clear up after earlier runs, and run no more networks at once than there are GPUs."""
    cluster.wait_for_earlier_jobs()
    Store(study.store).remove_partial_files()
    if options.executor == "slurm":
        cluster.note_use()
    if runs_locally(options) and any(job.uses_torch for job in study.due_jobs(targets)):
        gpus = gpus_for_jobs(study.settings.device, same_torch=not uses_conda(options))
        if gpus and LOCAL_GPUS not in options.resources:
            options.resources[LOCAL_GPUS] = gpus


def run_snakemake(parser: ArgumentParser, options: Namespace) -> bool:
    """Return whether it succeeded. A signal, or a job's refusal of its input, is raised."""
    from snakemake.cli import args_to_api

    # A job writes its refusal here, where it is not lost in the log.
    error_file = (STATE / "error.txt").resolve()
    error_file.unlink(missing_ok=True)
    os.environ[ERROR_FILE_VARIABLE] = str(error_file)
    with noting_signals(jobs_are_local=options.executor != "slurm") as signals:
        succeeded = args_to_api(options, parser)
    if signals:
        raise Stopped(signals[0])
    if not succeeded and error_file.exists() and error_file.stat().st_size:
        raise InputError(error_file.read_text(encoding="utf-8"))
    return succeeded


def _enter(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        os.chdir(folder)
    except OSError as error:
        raise InputError(f"Cannot work in {folder}: {error.strerror}. Choose another.") from error


def _frozen_copy(user_config: Json) -> Path:
    """Return a file with the config that never changes. A queued cluster job reads it later."""
    text = yaml.safe_dump(user_config, sort_keys=False)
    path = (STATE / "configs" / f"{digest(text)}.yaml").resolve()
    with suppress(OSError):
        if path.read_text(encoding="utf-8") == text:
            return path
    write_bytes(path, text.encode())
    return path
