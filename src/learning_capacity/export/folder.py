"""The folder of exported trainings.

    FOLDER/README.md       what to do
    FOLDER/jobs.csv        the trainings that were last asked for
    FOLDER/export.json     which data they are of
    FOLDER/JOB/            one training's rows, and the user's out.csv

A job's name ends in a hash of the data, its rows and its seed, so a result can never be taken for
another job's. Nothing that the user wrote is changed or deleted.
"""

import json
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from ..data.dataset import Dataset
from ..errors import InputError
from ..files import checksum, digest, file_digest, read_json, write_bytes, write_json
from ..learners.command_files import feature_table, target_name, training_table
from ..learners.one_by_one import Job, make_job
from ..protocols.cell import Split

FORMAT = 1
JOBS = "jobs.csv"
OUT = "out.csv"
_MANIFEST = "export.json"
_README = "README.md"
_HASH_DIGITS = 8

_INSTRUCTIONS = """\
# Trainings to run

Each line of jobs.csv is one training, and has a folder of its own. For each:

1. Train your model afresh on `train.csv`, with the job's seed. The last column is the target.
2. Predict the rows of `test.csv`.
3. Write `out.csv` into the job's folder. It holds either of these:
   - The predictions, with a line for each row of test.csv, in its order. For classes, give a
     column of probabilities for each, headed by its label. For a quantity, give one column.
   - Just the score, as one line such as `accuracy,0.913`. The true targets are in
     `test_targets.csv`. Predictions give narrower intervals, and every metric.

Use the same settings for every job, and never choose them, or stop training, by the test rows.

`rows.csv` says where the job's rows stand in your table, in case you load them from there: `row`
counts the rows of data from 0, and `part` is train or test. A test file's rows count from its own
start.

Then run the same command again. It reads what is there, and names what is still missing.
"""


@dataclass(frozen=True, eq=False)
class ExportedJob:
    """One training, and its folder."""

    job: Job
    folder: Path

    @property
    def out(self) -> Path:
        return self.folder / OUT


@dataclass(frozen=True, eq=False)
class ExportFolder:
    """`positions` has each of the dataset's rows' place in the user's table."""

    root: Path
    data: Dataset
    positions: np.ndarray
    # Whether to write only the rows' positions, and not the rows themselves.
    ids_only: bool = False

    def write(self, splits: Sequence[Split]) -> tuple[list[ExportedJob], list[str]]:
        """Write the jobs that are not there yet, and their list. Return all, and any warnings."""
        manifest = self._checked_manifest()
        # The manifest comes first, so that a folder that is left half written is known as ours.
        write_json(self.root / _MANIFEST, manifest)
        if not (self.root / _README).exists():
            write_bytes(self.root / _README, _INSTRUCTIONS.encode())

        jobs = [self._exported(split) for split in splits]
        for job in jobs:
            self._write_job(job)
        warnings = self._keep_edited_list(manifest)
        listing = _list_of(jobs, self.ids_only).to_csv(index=False).encode()
        write_json(self.root / _MANIFEST, manifest | {"list": checksum(listing)})
        write_bytes(self.root / JOBS, listing)
        return jobs, warnings

    def _checked_manifest(self) -> dict:
        """Return the folder's manifest, or a new one. Refuse a folder of other data or files."""
        ours = {"format": FORMAT, "data": self._data_hash}
        path = self.root / _MANIFEST
        if not path.exists():
            is_in_use = self.root.is_file() or any(self.root.glob("[!.]*"))
            if is_in_use:
                raise InputError(
                    f"{self.root} holds other files. Export to a new or an empty folder."
                )
            return ours
        try:
            manifest = read_json(path)
            is_newer = manifest["format"] > FORMAT
        except (json.JSONDecodeError, UnicodeError, KeyError, TypeError):
            return ours  # the jobs' names still keep other data's results out
        if is_newer:
            raise InputError(f"{self.root} was written by a newer version. Upgrade the package.")
        if manifest.get("data") != ours["data"]:
            raise InputError(
                f"The trainings in {self.root} are of other data: the table has changed, or the "
                "options that read it have. Use the earlier table and options, or export to a new "
                "folder. Nothing was changed."
            )
        return manifest

    @property
    def _data_hash(self) -> str:
        return digest([self.data.checksum, [str(label) for label in self.data.names]])

    def _exported(self, split: Split) -> ExportedJob:
        """Return one training's job, with a folder that is named by its size and its hash."""
        rows = [checksum(part.astype("<i8").tobytes()) for part in (split.train, split.test)]
        key = digest([self._data_hash, *rows, split.model_seed])
        name = f"n{split.cell.n}-{key[:_HASH_DIGITS]}"
        return ExportedJob(make_job(self.data, split), self.root / name)

    def _write_job(self, exported: ExportedJob) -> None:
        """Write those of a job's files that are missing. A finished job needs none."""
        if exported.out.exists():
            return
        job = exported.job
        split = job.split
        rows = pd.DataFrame({"row": self.positions[np.concatenate([split.train, split.test])]})
        rows["part"] = np.repeat(["train", "test"], [len(split.train), len(split.test)])
        makers = {"rows.csv": lambda: rows}
        if not self.ids_only:
            makers["train.csv"] = lambda: training_table(job.train)
            makers["test.csv"] = lambda: feature_table(job.test.x)
            makers["test_targets.csv"] = lambda: pd.DataFrame(
                {target_name(job.test): np.ravel(job.test.given)}
            )
        for name, make_table in makers.items():
            if not (exported.folder / name).exists():
                write_bytes(exported.folder / name, make_table().to_csv(index=False).encode())

    def _keep_edited_list(self, manifest: dict) -> list[str]:
        """Move a list that the user has edited out of the way, and say so."""
        path = self.root / JOBS
        if not path.exists() or file_digest(path) == manifest.get("list"):
            return []
        with tempfile.NamedTemporaryFile(
            prefix="jobs-edited-", suffix=".csv", dir=self.root, delete=False
        ) as placeholder:
            kept = Path(placeholder.name)
        path.replace(kept)
        return [
            f"{path} had been edited, and is kept as {kept.name}. Results are read only from each "
            f"job's {OUT}."
        ]


def _list_of(jobs: Sequence[ExportedJob], ids_only: bool) -> pd.DataFrame:
    """Return a line for each job. The paths start at the export's folder."""
    files = ("rows", "out") if ids_only else ("train", "test", "out")
    lines = []
    for exported in jobs:
        name = exported.folder.name
        split = exported.job.split
        paths = {file: f"{name}/{file}.csv" for file in files}
        lines.append({"job": name, "n": split.cell.n, "seed": split.model_seed, **paths})
    return pd.DataFrame(lines)
