"""`advise` with `profile`: a cluster fills the store, from which the usual run then reads.

A *cell* is one model to train, and the *store* keeps finished cells' predictions. Its *checks* say
of each of its folders whether the model still gives those predictions.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from ..data.dataset import Dataset
from ..learners.networks.learner import TorchLearner
from ..learners.pretrained import NoEncoder
from ..learners.scikit.named import NAMED_MODELS, build_model
from ..learners.user_model import learner_for_task
from ..measure.schedule import Schedule
from ..store.folder import Store
from ..workflow.steps.table_jobs import ModelJobs, Trainings
from .embedding import ENCODER, Embedding
from .listener import Listener

if TYPE_CHECKING:
    from ..workflow.launch.table_run import TableRun

# A job trains on about so many rows in all. A user's model may be slow, and gets smaller jobs.
_ROWS_PER_JOB = 500_000
_ROWS_PER_JOB_OF_A_USERS_MODEL = 20_000
_MOST_JOBS_PER_MODEL = 100


@dataclass(frozen=True)
class Remote:
    """Trains through a Snakemake profile."""

    run: "TableRun"
    listener: Listener

    @classmethod
    def of(cls, profile: str, config: Any, out: Path, listener: Listener) -> Self:
        """Refuse a profile or a cluster that cannot work, before any data is read."""
        from ..workflow.launch.table_run import TableRun  # most runs need no workflow

        run = TableRun(profile, config and Path(config), out / "cluster", out / "store")
        run.check()
        return cls(run, listener)

    def fill(
        self,
        store: Store,
        models: Mapping[str, Any],
        embedding: Embedding | None,
        data: Dataset,
        schedule: Schedule,
    ) -> Store:
        """Train every cell that the schedule may ask for. Return the store, with its checks."""
        jobs = {}
        for name, model in models.items():
            trainings = _trainings_of(model, data, schedule)  # refuses a model that cannot work
            cells = trainings.cells_in(store)
            stored = cells.locate(trainings.splits)
            make_trainings = partial(_trainings_of, model, data, schedule, cells.study)
            # A user's model may have changed, which only a compute node can find out.
            if name not in NAMED_MODELS or len(stored) < len(trainings.splits):
                batches = _batch_count(data, schedule, is_users=name not in NAMED_MODELS)
                jobs[name] = ModelJobs(make_trainings, batches, _uses_gpu(model), _megabytes(data))
        if embedding and _can_fetch(embedding):
            quiet = replace(embedding, listener=Listener())
            make_trainings = partial(_trainings_on_vectors, quiet, data, schedule)
            batches = _batch_count(data, schedule, is_users=False)
            jobs[ENCODER] = ModelJobs(make_trainings, batches, True, _megabytes(data))
        if not jobs:
            return store

        count = sum(1 + model.batches for model in jobs.values())
        self.listener.status(f"Submitting {count} jobs. Their logs are in {self.run.folder}.")
        with self.listener.progress("The jobs") as show:
            checks = self.run.train(list(jobs.values()), show)
        checked = dict(store.checked)
        for name, check in zip(jobs, checks, strict=True):
            checked |= check["folders"]
            self.listener.warn(f"{name}: {note}" for note in check["notes"])
        return Store(store.root, checked)


def _trainings_of(
    model: Any, data: Dataset, schedule: Schedule, study: str | None = None
) -> Trainings:
    layout, cells = schedule.lay_out(data)
    return Trainings(learner_for_task(model, data.task.name), data, layout.splits(cells), study)


def _trainings_on_vectors(embedding: Embedding, data: Dataset, schedule: Schedule) -> Trainings:
    features, _ = embedding.features()
    model = build_model("linear", features, data.task.name)
    return _trainings_of(model, replace(data, x=features), schedule)


def _can_fetch(embedding: Embedding) -> bool:
    """Download the encoders here, as compute nodes often have no network."""
    try:
        embedding.encoders()
    except NoEncoder:  # the run itself says so
        return False
    return True


def _batch_count(data: Dataset, schedule: Schedule, is_users: bool) -> int:
    """Return the number of jobs among which one model's cells are divided."""
    _, cells = schedule.lay_out(data)
    if is_users and schedule.trainings:  # the model is costly
        return min(len(cells), _MOST_JOBS_PER_MODEL)
    rows_per_job = _ROWS_PER_JOB_OF_A_USERS_MODEL if is_users else _ROWS_PER_JOB
    count = math.ceil(sum(cell.n for cell in cells) / rows_per_job)
    return min(count, len(cells), _MOST_JOBS_PER_MODEL)


def _uses_gpu(model: Any) -> bool:
    """Whether a model may use one. A function or a program may, for all that is known of it."""
    last_step = model.steps[-1][1] if hasattr(model, "steps") else model
    return isinstance(last_step, TorchLearner) or not hasattr(last_step, "fit")


def _megabytes(data: Dataset) -> float:
    """Return the size of the features in memory."""
    return float(data.x.memory_usage(deep=True).sum()) / 2**20
