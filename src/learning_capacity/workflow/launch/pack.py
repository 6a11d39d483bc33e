"""Pack a run's training into a folder that needs no network, no Snakemake and no installation.

FOLDER/train.sh    runs the jobs, one after another
FOLDER/code/       the package, and the scripts of the two steps that train
FOLDER/data/       the prepared datasets
FOLDER/jobs/       each job's arguments
FOLDER/results/    the store and the analyses' tables, to be copied back over `results/`
FOLDER/scratch/    what else the jobs write

The *store* keeps each trained model's predictions, as a *cell*. A *manifest* describes a prepared
dataset.
"""

import io
import shlex
import shutil
from collections.abc import Sequence
from contextlib import redirect_stdout
from pathlib import Path

from ...data.dataset import load_prepared
from ...data.source import data_folder
from ...errors import InputError
from ...files import read_json, write_bytes, write_json
from ...origin import COMMIT_VARIABLE, current_commit
from ...settings import Json
from ...store.folder import Store
from ...store.typed_json import as_plain
from .. import calls
from ..code_digest import PACKAGE
from ..config.jobs import AnalysisJob, Job, TrainingJob, with_whole_curves
from ..config.load import workflow_folder
from ..config.study import Study
from ..steps.check_study import check_study
from ..steps.prepare_data import prepare_data
from .plan import StoredShare

_STORE = Path("results", "store")
_SCRIPT_START = """\
#!/bin/sh
# Trains what `learning-capacity pack` put into this folder. Run it again to resume.
# The variables PYTHON, DEVICE and THREADS change the defaults below.
set -eu
cd "$(dirname "$0")"
export {commit_variable}={commit}
# One job runs at a time, on the first visible GPU.
CUDA_VISIBLE_DEVICES="${{CUDA_VISIBLE_DEVICES-0}}"
export CUDA_VISIBLE_DEVICES="${{CUDA_VISIBLE_DEVICES%%,*}}"

run() {{
  echo "$2"
  "${{PYTHON:-python3}}" "code/$1.py" --device "${{DEVICE:-{device}}}" \\
    --threads "${{THREADS:-$(nproc 2>/dev/null || echo 1)}}" < "jobs/$2.json" >> train.log
}}
"""
_SCRIPT_END = 'echo "Done. Copy the folder results back."\n'


def pack(study: Study, targets: Sequence[str], folder: Path) -> list[Job]:
    """Write into a new folder the jobs that the targets still need. Return them, cheapest first."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} is not empty. Name a new folder.")
    targets = list(targets) or ["all"]
    jobs = sorted(with_whole_curves(study.due_jobs(targets)), key=lambda job: job.seconds)
    _prepare_and_check_data(study, targets, folder)

    packed_jobs: list[Job] = []
    commands = []
    for job in jobs:
        # Its data is unavailable.
        if job.dataset and read_json(folder / _manifest(job.dataset))["status"] != "ok":
            continue
        if isinstance(job, TrainingJob):
            call = calls.train_cells(study, job)
            has_work = _copy_stored_cells(study, job, folder)
        else:
            assert isinstance(job, AnalysisJob)
            call = calls.run_analysis(study, job)
            has_work = not call.is_done()
        if has_work:
            arguments = call.arguments | _paths_in_pack(study, job)
            write_json(folder / "jobs" / f"{job.name}.json", {"arguments": as_plain(arguments)})
            commands.append(f"run {call.step} {shlex.quote(job.name)}\n")
            packed_jobs.append(job)

    _copy_code(folder / "code")
    start = _SCRIPT_START.format(
        commit_variable=COMMIT_VARIABLE,
        commit=shlex.quote(current_commit()),
        device=study.settings.device,
    )
    write_bytes(folder / "train.sh", "\n".join([start, "".join(commands), _SCRIPT_END]).encode())
    return packed_jobs


def _manifest(dataset: str) -> Path:
    return Path("data", dataset, "manifest.json")


def _paths_in_pack(study: Study, job: Job) -> Json:
    """Return the arguments of either step that are paths, relative to the pack's folder."""
    return {
        "manifest": _manifest(job.dataset) if job.dataset else None,
        "store": _STORE,
        "checkpoints": Path("results", study.settings.scale, "checkpoints", job.name),
        "receipt": Path("scratch", f"{job.name}.json"),
        "folder": Path("scratch"),
        "record": None,
    }


def _prepare_and_check_data(study: Study, targets: Sequence[str], folder: Path) -> None:
    """Prepare the datasets inside the pack, and refuse here what would fail over there."""
    settings = study.settings
    datasets = {job.dataset for job in study.due_jobs(targets) if job.dataset}
    with redirect_stdout(io.StringIO()):  # a step says everything twice, once for its log
        for dataset in sorted(datasets):
            prepare_data(
                source=settings.datasets[dataset],
                data_dir=data_folder(settings.data_dir),
                download=settings.download,
                manifest=folder / _manifest(dataset),
            )
    arguments: Json = calls.check_study(study, targets).arguments | {"data_dir": folder / "data"}
    check_study(**arguments)


def _copy_stored_cells(study: Study, job: TrainingJob, folder: Path) -> bool:
    """Return whether the job has cells to train. If so, copy in those that it need not train."""
    assert job.dataset
    data = load_prepared(folder / _manifest(job.dataset))
    shares = [StoredShare(study, share, data) for share in job.shares]
    if not any(share.missing for share in shares):
        return False
    store = Store(folder / _STORE)
    for share in shares:
        for file in set(share.files.values()):
            store.copy_in(file)
    return True


def _copy_code(folder: Path) -> None:
    ignore = shutil.ignore_patterns("__pycache__", "_workflow")
    try:
        shutil.copytree(PACKAGE, folder / PACKAGE.name, ignore=ignore)
        for script in ("train_cells.py", "run_analysis.py"):
            shutil.copy(workflow_folder() / "scripts" / script, folder)
    except OSError as error:
        raise InputError(f"Cannot write {folder}: {error}. Free some space.") from error
