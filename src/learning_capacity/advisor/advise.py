"""`advise`: from a table to a decision. `learning-capacity estimate` calls it."""

import os
import tempfile
import time
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from ..advice.prices import Prices
from ..data.table_dataset import dataset_of
from ..errors import CapacityWarning, InputError
from ..estimate.forecast.forecaster import checked_size
from ..estimate.metrics.lookup import task_of_metric
from ..estimate.question import Question
from ..export.folder import ExportFolder
from ..learners.scikit.traits import is_semi_supervised
from ..measure.schedule import Schedule
from ..protocols import PROTOCOLS, default_protocol
from ..report.folder import PAGE, check_folder, files_to_write
from ..report.public import Report
from ..results.segments import encode_segments
from ..store.folder import Store
from ..tables.user_table import UserTable, load_table
from .candidates import are_all_the_users, build_models, default_models
from .contest import Contest
from .embedding import Embedding
from .exporting import DEFAULT_TRAININGS, Export
from .labeller import Labeller
from .listener import Listener, ProgressBars
from .options import check_combination
from .remote import Remote
from .rounds import NextRound, candidates_of, describe_pool

PathLike = str | os.PathLike[str]


class Stopped(KeyboardInterrupt):
    """Ctrl-C. `report` holds what was measured until then, if anything."""

    def __init__(self, report: Report | None) -> None:
        self.report = report


def advise(
    data: Any,
    target: str | None = None,
    *,
    metric: Any = None,
    goal: float | None = None,
    cost_per_row: float | None = None,
    max_cost: float | None = None,
    goal_value: float | None = None,
    threshold: float | None = None,
    forecast: Sequence[float] = (),
    pos_label: Any = None,
    by: str | None = None,
    pool: Any = None,
    batch: int | None = None,
    trust_labels: bool = False,
    model: Any = None,
    command: str | Sequence[str] = (),
    timeout: float | None = None,
    embed: str | None = None,
    task: str | None = None,
    drop: str | Sequence[str] = (),
    keep: str | Sequence[str] = (),
    blank: str | Sequence[str] = (),
    encoding: str | None = None,
    test: Any = None,
    groups: str | None = None,
    order: str | None = None,
    independent: bool = False,
    weight: str | None = None,
    weight_scores_only: bool = False,
    replicates: int | None = None,
    trainings: int | None = None,
    rtol: float | None = None,
    max_rows: int | None = None,
    budget: float | None = None,
    export: PathLike | None = None,
    ids_only: bool = False,
    profile: str | None = None,
    config: PathLike | None = None,
    seed: int = 0,
    n_jobs: int | None = None,
    out: PathLike | None = None,
    progress: bool | Listener = True,
) -> Report:
    """Measure the learning curves of several models on a table, and say what to do next.

    This is all that `learning-capacity estimate` does, with the same options and numbers. It
    reads the table, guards against leaks, trains each model on subsets of the rows, and forecasts
    what more rows would bring.

    Parameters
    ----------
    data : DataFrame or path
        The table, or a CSV, Parquet or Excel file, or a folder with a subfolder of images for
        each class.
    target : str, optional
        The column to predict. Only a folder needs none.
    metric : str, scorer or function, optional
        The metric that the advice is in. By default it is the log-loss, or the RMSE for a
        regression.
    goal : float, optional
        A value of that metric to reach.
    cost_per_row : float, optional
        What one more row costs, in any currency.
    max_cost : float, optional
        The most to spend on new rows.
    goal_value : float, optional
        What reaching the goal is worth, in that currency. The plan then has the highest expected
        gain. Without it, nothing is bought for a goal whose chance stays under a quarter.
    threshold : float, optional
        The least gain in the metric that is worth doubling the data for. By default it is 3% of
        the way to the metric's best value.
    forecast : list of float, optional
        The numbers of rows to forecast at. By default they are 2 and 4 times the rows.
    pos_label : optional
        Of two classes, the one that metrics such as F1 are about. By default it is 1, true or
        yes, and else the rarer.
    by : str, optional
        A column for each of whose values the best model's curve is given too.
    pool : DataFrame or path, optional
        Unlabelled rows, from which `report.to_label` is chosen. By default, the table's own rows
        without a target serve.
    batch : int, optional
        The number of rows to label next, whatever the decision is.
    trust_labels : bool
        Never ask for a check of the labels, however many look wrong.
    model : str, estimator, list or dict, optional
        The models to compare, in place of the default ones. Each is a name such as `"forest"`,
        `"module:factory"`, a scikit-learn estimator, a `TorchLearner` or a function
        `fit_predict(X_train, y_train, X_test, seed)`. A dictionary gives them names. A Pipeline or
        a function gets the data frame, and any other model a matrix of numbers.
    command : str or list of str, optional
        Programs to compare as models, such as `"Rscript fit.R {train} {test} {out} {seed}"`.
    timeout : float, optional
        The seconds that one run of a `command` may take.
    embed : str, optional
        The pretrained encoder for texts or images: a name on the Hugging Face Hub, a local folder,
        or `"none"`.
    task : {"classification", "regression"}, optional
        By default it follows from the target.
    drop : str or list of str, optional
        Columns that are no features.
    keep : str or list of str, optional
        Columns that are features, even if they look like an id or a leak.
    blank : str or list of str, optional
        Texts that mean no value, such as `"-999"`.
    encoding : str, optional
        The file's encoding. By default it is detected.
    test : DataFrame or path, optional
        Rows to score every model on, in place of held-out folds.
    groups : str, optional
        A column, such as a patient's id, whose rows stay on one side of every split.
    order : str, optional
        A column of times. Models are then scored only on later rows.
    independent : bool
        Split single rows at random, whatever the guards against leaks find.
    weight : str, optional
        A column of weights, for training and for the scores.
    weight_scores_only : bool
        Train without the weights.
    replicates : int, optional
        How often each curve is measured, each time with another held-out fifth. By default a
        larger table gets fewer, and so does a default model that is clearly behind.
    trainings : int, optional
        For a costly model: train each model at most so many times, from 4 up.
    rtol : float, optional
        Add replicates until the capacity at the largest size is known to this share.
    max_rows : int, optional
        The largest training set.
    budget : float, optional
        The seconds to spend in all.
    export : path, optional
        A folder to write the trainings to, for you to run elsewhere: 10, unless `trainings` or
        `replicates` is given. A later call reads the results that you have put there.
    ids_only : bool
        Export only the rows' positions in the table, and not the rows.
    profile : str, optional
        Train through a Snakemake profile, such as `"slurm"`. It needs `out`.
    config : path, optional
        A YAML file with the cluster's `slurm` settings, for a `profile`.
    seed : int
        The random seed for the splits and the models.
    n_jobs : int, optional
        The cores to use. By default it is all of them.
    out : path, optional
        A folder for the report and for the finished models' predictions, which a later call
        reuses. By default nothing is written.
    progress : bool
        Whether to draw progress bars in a terminal or a notebook.

    Returns
    -------
    Report
        The decision, and each model's result.

    Raises
    ------
    InputError
        If the data or an option cannot be used. The message names the cause and the remedy.

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> from learning_capacity import advise
    >>> table = load_breast_cancer(as_frame=True).frame
    >>> report = advise(table, "target", metric="roc_auc", model=["linear", "knn"], n_jobs=1)
    >>> list(report.results)
    ['linear', 'knn']
    >>> round(report.results["linear"].metric().measured.value, 1)
    1.0
    """
    started = time.monotonic()
    listener = _listener_for(progress)
    prices = Prices(cost_per_row, max_cost, goal_value)
    prices.check_has_goal(goal)
    forecast_sizes = [checked_size(n) for n in _as_list(forecast)]
    folder = None if out is None else Path(out)
    commands = _as_list(command)
    named_models = [] if model is None else model
    names_no_model = isinstance(named_models, list | tuple) and not named_models
    check_combination(
        {
            "batch": batch,
            "budget": budget,
            "command": commands,
            "config": config,
            "embed": embed,
            "export": export,
            "ids_only": ids_only,
            "model": not names_no_model,
            "out": out,
            "profile": profile,
            "rtol": rtol,
        }
    )
    remote = Remote.of(profile, config, folder, listener) if profile and folder else None
    if export and not (trainings or replicates):
        trainings = DEFAULT_TRAININGS

    listener.activity("Reading the data")
    table = load_table(
        data,
        target,
        groups=groups,
        drop=_as_list(drop),
        task=task,
        order=order,
        weight=weight,
        keep=_as_list(keep),
        blank=_as_list(blank),
        encoding=encoding,
        independent=independent,
        test=test,
        by=by,
        metric_task=task_of_metric(metric),
        status=listener.activity,
    )
    if table.segments is not None:
        encode_segments(table.segments, len(table.target))  # refuses too many

    uses_defaults = names_no_model and not (commands or export)
    with listener.running_user_code():
        chosen = default_models(table) if uses_defaults else named_models
        models = build_models(chosen, commands, table, timeout)
    is_semi = bool(models) and all(is_semi_supervised(built) for built in models.values())
    dataset = dataset_of(table, weight_scores_only, semi_supervised=is_semi)
    assert dataset.kept is not None
    labeller = Labeller(table, folder, rows=np.flatnonzero(dataset.kept))
    # `corrected` has all the user's corrections of labels. The models are measured with only some
    # of them, as all would flatter the score.
    corrected = labeller.prepared(dataset, replicates, seed)
    dataset = labeller.for_measuring(corrected)
    unlabelled = candidates_of(table, pool, batch, seed)

    protocol = default_protocol(is_ordered=table.order is not None)
    schedule = Schedule(
        protocol=protocol,
        replicates=_replicates(table, replicates, needs_shuffled_rows=bool(rtol or threshold)),
        trainings=trainings,
        rtol=rtol,
        seed=seed,
        max_rows=max_rows,
        budget=budget,
        started=started,
    )
    question = Question(
        metric=metric,
        goal=goal,
        threshold=threshold,
        pos_label=pos_label,
        trust_labels=trust_labels,
    )
    question = question.settled(dataset, schedule.protocol_class, list(models.values()))
    uses_encoder = _uses_encoder(table, embed, uses_defaults)
    has_several = len(models) > 1 or uses_encoder
    schedule = schedule.settled(dataset, prefers_lean=True)
    # In a race, default models that are clearly behind after a few replicates get no more.
    is_race = uses_defaults and has_several and schedule.is_lean

    about_the_pool, pool_warnings = describe_pool(unlabelled)
    summary = table.summary + about_the_pool
    input_warnings = table.warnings + pool_warnings
    brief_summary = table.brief_summary + about_the_pool + dataset.split_notes
    listener.show_input(summary + dataset.split_notes, brief_summary, input_warnings)
    sources = [Path(path) for path in (data, test, pool) if isinstance(path, str | os.PathLike)]
    if folder:
        check_folder(folder, files_to_write(has_several, has_segments=by is not None), sources)
    contest = Contest(
        blank_report=Report(
            source=table.source_name,
            summary=summary,
            warnings=input_warnings,
            results={},
            forecast_sizes=forecast_sizes,
            guards=dataset.split_notes,
            prices=prices,
            input_files=sources,
        ),
        table=table,
        data=dataset,
        question=question,
        schedule=schedule,
        n_jobs=n_jobs,
        store=Store(folder / "store") if folder else None,
        listener=listener,
        remote=remote,
    )
    next_round = NextRound(
        pool=unlabelled,
        batch=batch,
        data=corrected,
        model_for=contest.model_for,
        seed=seed,
        n_jobs=n_jobs,
    )
    try:
        with _vector_folder(folder) as vectors:
            if export:
                assert table.reading
                positions = table.reading.positions[dataset.kept]
                jobs = ExportFolder(Path(export), dataset, positions, ids_only)
                Export(jobs, question, schedule, metric_was_named=metric is not None).enter(contest)
            else:
                embedding = Embedding(table, embed, vectors, listener) if uses_encoder else None
                contest.run(models, embedding, is_race)
            has_only_own_models = models and are_all_the_users(named_models) and not uses_defaults
            if has_only_own_models and not budget:  # a budget is for the user's models alone
                contest.challenge(build_models(default_models(table), (), table, timeout=None))
            report = contest.report()
            if report.results:
                with listener.running_user_code():
                    report = labeller.with_lists(report, corrected, contest.remeasure, next_round)
        if folder and report.results:
            listener.activity("Writing the report")
            report = report.written_to(folder)
    except KeyboardInterrupt:
        raise Stopped(_unfinished_report(contest, folder)) from None
    if not isinstance(progress, Listener):  # a listener has heard them
        for text in report.warnings:
            warnings.warn(text, CapacityWarning, stacklevel=2)
    return report


def _listener_for(progress: bool | Listener) -> Listener:
    if isinstance(progress, Listener):
        return progress
    return ProgressBars() if progress else Listener()


def _as_list(values: Any) -> list[Any]:
    """Let a single value stand for a list of one."""
    if values is None:
        return []
    if isinstance(values, str | int | float):
        return [values]
    return list(values)


def _replicates(table: UserTable, requested: int | None, needs_shuffled_rows: bool) -> int | None:
    """Return the replicates that were asked for, or more if a guard has ordered the rows in time.

    `needs_shuffled_rows` says that an option was given which such an order rules out.
    """
    if not table.drifts_with:
        return requested
    if needs_shuffled_rows:
        raise InputError(
            f"The target drifts with {table.drifts_with!r}, so models are scored on later rows, "
            "which takes no --rtol and no --threshold. Leave that out, or pass --independent."
        )
    fewest = PROTOCOLS[default_protocol(is_ordered=True)].FEWEST_REPLICATES
    return requested and max(requested, fewest)


def _uses_encoder(table: UserTable, embed: str | None, uses_defaults: bool) -> bool:
    """Whether a pretrained encoder joins the models: if it is named, or among the defaults."""
    has_content = bool(table.texts or table.images)
    if embed is None:
        return uses_defaults and has_content
    if embed.lower() == "none":
        return False
    if not has_content:
        raise InputError("--embed is for free text and for images, and the table has neither.")
    return True


@contextmanager
def _vector_folder(out: Path | None) -> Iterator[Path]:
    """Provide a place for an encoder's vectors, which is temporary if nothing is to be written."""
    if out:
        yield out / "vectors"
    else:
        with tempfile.TemporaryDirectory() as temporary:
            yield Path(temporary)


def _unfinished_report(contest: Contest, out: Path | None) -> Report | None:
    """Report what has been measured. A whole report that is already in the folder stays."""
    if not contest.results:
        return None
    if out is None:
        return contest.report()
    return contest.report().written_to(out / "unfinished" if (out / PAGE).exists() else out)
