"""Sends the trainings of `estimate --profile` through Snakemake, and waits for them.

Snakemake takes over a process's signals and output, so it gets one of its own, which runs this
module.

A *cell* is the predictions of one training, and the *store* is the folder that keeps them.
"""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ...errors import InputError, exit_on_bad_input
from ...files import read_json, write_json
from ...progress import Progress
from ...store.typed_json import as_plain
from ..config.keys import Config
from ..config.load import load_config, workflow_folder
from ..steps.table_jobs import ModelJobs, dump
from . import cluster
from .controller import Stopped, sole_controller
from .launcher import run_snakemake
from .options import parse_options

LOG = "snakemake.log"
_SNAKEFILE = "rules/table.smk"
_PLAN = "plan.json"
_POLL_SECONDS = 1
_BAD_INPUT_STATUS = 2


@dataclass(frozen=True)
class TableRun:
    """`folder` gets the logs. `config` is a file with the site's `slurm` settings."""

    profile: str
    config: Path | None
    folder: Path
    store: Path

    def check(self) -> Config:
        """Return the settings, or refuse a profile or a cluster that cannot work."""
        if sys.platform == "win32":
            raise InputError("--profile needs Linux or macOS. On Windows, run it under WSL.")
        settings = load_config(self.config)
        _, options = parse_options(self.profile, [])
        if options.executor == "slurm":
            if settings.slurm.cpu_partition is None:
                settings = replace(settings, slurm=cluster.on_default_partition(settings.slurm))
            cluster.check_site_settings(settings)
            cluster.check_partitions(settings)
        return settings

    def train(self, models: Sequence[ModelJobs], progress: Progress) -> list[dict]:
        """Put the models' cells into the store. Return what each model's check of it found.

        A model's check is a dict with the store's `folders` that it may use, and `notes` for the
        user.
        """
        settings = self.check()
        self.folder.mkdir(parents=True, exist_ok=True)
        # It holds copies of the data, so it does not outlast the run.
        work = Path(tempfile.mkdtemp(prefix="jobs-", dir=self.folder)).resolve()
        try:
            for index, model in enumerate(models):
                dump(model.make_trainings, work / str(index) / "task.pickle")
            plan = {
                "profile": self.profile,
                "store": str(self.store.resolve()),
                "logs": str(self.folder.resolve()),
                "settings": {"slurm": as_plain(settings.slurm), "device": settings.device},
                "models": [
                    {"batches": m.batches, "gpu": m.uses_gpu, "megabytes": m.data_megabytes}
                    for m in models
                ],
            }
            write_json(work / _PLAN, plan)
            self._run_controller(work, sum(model.batches for model in models), progress)
            return [read_json(work / str(index) / "checks.json") for index in range(len(models))]
        finally:
            shutil.rmtree(work, ignore_errors=True)

    def _run_controller(self, work: Path, batches: int, progress: Progress) -> None:
        """Run Snakemake in a child process, report its finished batches, and raise if it fails."""
        log = self.folder / LOG
        with log.open("wb") as file:
            command = [sys.executable, "-P", "-m", __name__, str(work)]
            process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=file, stderr=file)
        try:
            while not _has_ended(process):
                progress(len(list(work.glob("*/*.done"))), batches)
        finally:
            if process.poll() is None:
                process.terminate()
                process.wait()
        if process.returncode == 0:
            return
        text = log.read_text(encoding="utf-8", errors="replace")
        # The child ends its log with "Error: " and the message, if it refuses its input.
        _, is_refusal, message = f"\n{text}".rpartition("\nError: ")
        if process.returncode == _BAD_INPUT_STATUS and is_refusal:
            raise InputError(message.strip())
        raise InputError(
            f"Some jobs failed. The logs are in {self.folder}: start with {LOG}. Finished models "
            "are kept, and the same command resumes."
        )


def _has_ended(process: subprocess.Popen) -> bool:
    """Wait a moment for the process, and return whether it has ended."""
    try:
        process.wait(_POLL_SECONDS)
    except subprocess.TimeoutExpired:
        return False
    return True


def _control(work: Path) -> int:
    """Run Snakemake on the plan in this folder, and return the exit status."""
    arguments = ["--configfile", str(work / _PLAN), "--config", f"work={work}"]
    profile = read_json(work / _PLAN)["profile"]
    parser, options = parse_options(profile, arguments, workflow_folder() / _SNAKEFILE)
    with sole_controller():
        cluster.wait_for_earlier_jobs()
        if options.executor == "slurm":
            cluster.note_use()
        try:
            return 0 if run_snakemake(parser, options) else 1
        except Stopped as stop:
            return stop.status


if __name__ == "__main__":
    with exit_on_bad_input():
        sys.exit(_control(Path(sys.argv[1])))
