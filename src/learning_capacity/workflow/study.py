"""A config as files and jobs: everything that the rules ask, in a form that tests can import.

RESULTS/store/                                          the loss store, shared by all scales
RESULTS/SCALE/data/DATASET/                             a prepared copy and its manifest
RESULTS/SCALE/receipts/EXPERIMENT/DATASET/LEARNER/PROTOCOL/CHUNK.json
RESULTS/SCALE/numbers/                                  the summaries that outputs are drawn from
RESULTS/SCALE/table1.*, figure1.*, ..., experiments/EXPERIMENT.*
"""

import json
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..data.locations import data_folder, local_files
from ..errors import InputError, suggest
from ..files import read_json
from ..learners.version import TRAINING_VERSION
from ..settings.root import Settings
from ..studies.dynamics import catalogue as dynamics
from ..studies.paper.catalogue import OUTPUTS
from .fingerprints import code_hash
from .jobs import Curve, Job, analysis_jobs, dataset_label, experiment_curves, plain
from .receipts import is_valid, stamp

ANALYSES = ("sgld", "pac_bayes", "dynamics")
_STEPS = (
    *("prepare_data", "check_study", "train_networks", "train_estimators", "run_analysis"),
    *("aggregate_energy", "fit_capacity", "draw_experiment", "draw_dynamics"),
)


def as_argument(content: Any) -> str:
    return json.dumps(content, sort_keys=True)


class Study:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.store = Path(settings.results_dir) / "store"
        self.folder = Path(settings.results_dir) / settings.scale
        self.numbers = self.folder / "numbers"
        reserved = {"all", "paper", "curves", *OUTPUTS, *ANALYSES, *_STEPS}
        for name in settings.experiments:
            if name in reserved or name.startswith("draw_"):
                raise InputError(f"Bad config: experiments.{name}: the name is taken. Use another.")
        self.curves = {name: experiment_curves(settings, name) for name in settings.experiments}
        shared: dict[str, list[Job]] = {}
        for curve in self._curves_of(self.curves):  # experiments that overlap share their jobs
            same = as_argument([curve.dataset, [job.spec for job in curve.jobs]])
            curve.jobs = shared.setdefault(same, curve.jobs)
        self.training = {job.name: job for jobs in shared.values() for job in jobs}
        for job in self.training.values():
            job.spec["version"] = TRAINING_VERSION
        self.analyses = {job.name: job for k in ANALYSES for job in analysis_jobs(settings, k)}
        self.targets = ["paper", *OUTPUTS, "dynamics", "curves", *settings.experiments]
        self.expand(settings.targets)

    def expand(self, targets: Iterable[str]) -> list[str]:
        """The single outputs and experiments that these targets stand for."""
        groups = {"paper": OUTPUTS, "curves": self.curves, "all": self.settings.targets}
        found: list[str] = []
        for target in targets:
            if target not in (*self.targets, "all") or "all" in self.settings.targets:
                raise InputError(f"There is no target {target!r}. {suggest(target, self.targets)}")
            found += self.expand(groups[target]) if target in groups else [target]  # type: ignore[arg-type]
        return list(dict.fromkeys(found))

    def experiments_behind(self, targets: Iterable[str]) -> list[str]:
        names = [
            name
            for target in self.expand(targets)
            for name in (OUTPUTS[target].experiments if target in OUTPUTS else [target])
        ]
        return [name for name in dict.fromkeys(names) if name in self.curves]

    def training_behind(self, targets: Iterable[str]) -> list[Job]:
        curves = self._curves_of(self.experiments_behind(targets))
        return list(dict.fromkeys(job for curve in curves for job in curve.jobs))

    def analyses_behind(self, targets: Iterable[str]) -> list[Job]:
        kinds = {
            kind
            for target in self.expand(targets)
            for kind in (OUTPUTS[target].analyses if target in OUTPUTS else [target])
        }
        return [job for job in self.analyses.values() if job.spec["kind"] in kinds]

    def _curves_of(self, experiments: Iterable[str]) -> list[Curve]:
        return [curve for name in experiments for curve in self.curves[name]]

    # Files

    def job_pattern(self, *, uses_torch: bool) -> str:
        """A regular expression for the names of the training jobs of one sort."""
        jobs = (job for job in self.training.values() if job.uses_torch == uses_torch)
        curves = dict.fromkeys(re.escape(job.name.rpartition("/")[0]) for job in jobs)
        return f"(?:{'|'.join(curves)})/[^/]+" if curves else "(?!)"

    def manifest(self, dataset: str) -> Path:
        return self.folder / "data" / dataset / "manifest.json"

    def receipt(self, job: Job) -> Path:
        return self.folder / "receipts" / f"{job.name}.json"

    def output(self, job: Job) -> Path:
        """The file whose presence says that a job has run."""
        return self.receipt(job) if job.name in self.training else self.numbers / f"{job.name}.json"

    def receipts(self, experiment: str) -> list[Path]:
        return [self.receipt(job) for curve in self.curves[experiment] for job in curve.jobs]

    def manifests_behind(self, targets: Sequence[str]) -> list[Path]:
        jobs = [*self.training_behind(targets), *self.analyses_behind(targets)]
        return sorted({self.manifest(job.dataset) for job in jobs if job.dataset})

    def numbers_behind(self, target: str) -> list[Path]:
        experiments = self.experiments_behind([target])
        return [
            *(
                self.numbers / name / file
                for name in experiments
                for file in ("energy.json", "fits.json")
            ),
            *(
                self.numbers / f"{job.name}{suffix}"
                for job in self.analyses_behind([target])
                for suffix in (".csv.gz", ".json")
            ),
        ]

    def pictures(self, target: str) -> list[Path]:
        """What a person opens first: each figure's PNG and each table's Markdown."""
        if target == "dynamics":
            names = [*(f"{stem}.png" for stem in dynamics.FIGURES), f"{dynamics.CLAIMS}.md"]
            return [self.folder / name for name in names]
        if target in OUTPUTS:
            return [self.folder / f"{target}{OUTPUTS[target].suffixes[0]}"]
        return [self.folder / "experiments" / f"{target}.png"]

    def files_of(self, target: str) -> list[Path]:
        """A target's outputs, and what must be intact for them to count as done."""
        return [
            *(path for single in self.expand([target]) for path in self.pictures(single)),
            *map(self.receipt, self.training_behind([target])),
            *self.manifests_behind([target]),
        ]

    # What each step is told

    def prepare_job(self, dataset: str) -> str:
        spec = plain(self.settings.datasets[dataset])
        folder, attempt = data_folder(self.settings.data_dir), 0
        with suppress(OSError, ValueError, KeyError):
            manifest = read_json(self.manifest(dataset))
            # A new number makes Snakemake look for absent data again.
            attempt = manifest["attempt"] + (manifest["status"] != "ok")
        return as_argument(
            {
                "spec": spec,
                "folder": str(folder),
                "download": self.settings.download,
                "files": {path.name: stamp(path) for path in local_files(spec, folder)},
                "attempt": attempt,
                "code": code_hash("prepare"),
            }
        )

    def check_job(self, targets: Sequence[str]) -> str:
        return as_argument(
            [
                {
                    "name": curve.name,
                    "manifest": str(self.manifest(curve.dataset)),
                    "learner": curve.learner_spec,
                    "protocol": curve.protocol_spec,
                }
                for curve in self._curves_of(self.experiments_behind(targets))
            ]
        )

    def aggregate_job(self, experiment: str) -> str:
        curves = [
            {
                "dataset": curve.dataset,
                "learner": curve.learner,
                "protocol": curve.protocol,
                "manifest": str(self.manifest(curve.dataset)),
                "chunks": len(curve.jobs),
                "data_label": dataset_label(self.settings, curve.dataset),
                "learner_label": self.settings.learners[curve.learner].label,
                "settings": {
                    "dataset": plain(self.settings.datasets[curve.dataset]),
                    "learner": curve.learner_spec,
                    "protocol": curve.protocol_spec,
                },
            }
            for curve in self.curves[experiment]
        ]
        noise_std = self.settings.experiments[experiment].noise_std
        return as_argument(
            {"curves": curves, "noise_std": noise_std, "code": code_hash("aggregate")}
        )

    def analysis_job(self, name: str) -> str:
        job = self.analyses[name]
        extra = {"checkpoint": str(self.folder / "checkpoints" / f"{name}.pt")}
        return as_argument(
            job.spec | extra | {"code": [code_hash(job.spec["kind"]), TRAINING_VERSION]}
        )

    def draw_job(self, target: str) -> str:
        return as_argument(
            {
                "target": target,
                "scale": self.settings.scale,
                "experiments": self.experiments_behind([target]),
                "analyses": [job.name for job in self.analyses_behind([target])],
                "code": code_hash("draw"),
            }
        )

    def remove_stale_files(self) -> None:
        """Remove receipts and manifests that no longer hold, so that their jobs run again."""
        if self.store.exists():
            from ..store import Store

            Store(self.store)  # refuses a newer format
        for job in self.training.values():
            receipt = self.receipt(job)
            if receipt.exists() and not is_valid(receipt, job.spec, self.store):
                receipt.unlink()
        for path in filter(Path.exists, map(self.manifest, self.settings.datasets)):
            with suppress(ValueError, KeyError):
                copied = (path.parent / "y.npy").exists() and any(path.parent.glob("x.*"))
                if copied or read_json(path)["status"] != "ok":
                    continue
            path.unlink()
