# From a rule's wildcards, or a target's name, to the settings and files that it needs.
# X_behind(target) lists the X that the target is made from.
def source(wildcards):
    return settings.datasets[wildcards.dataset]


def manifests_behind(targets):
    datasets = {job.dataset for job in study.due_jobs(targets)} - {None}
    return [FOLDER / f"data/{dataset}/manifest.json" for dataset in sorted(datasets)]


def training(w):
    return study.training[f"{w.experiment}/{w.dataset}/{w.learner}/{w.protocol}/{w.cells}"]


def curve(w):
    names = (w.dataset, w.learner, w.protocol)
    return next(one for one in study.curves[w.experiment] if one.names == names)


def analysis(w):
    return study.analyses[w.analysis]


def check_before(job):
    """Only unfinished jobs wait for the check, so that a new check reruns nothing else.

    ancient() would hide real changes: while the check is due, Snakemake would rerun no later job.
    """
    return [] if study.output(job).exists() else [FOLDER / "data/checked.json"]


@cache
def threads_per_job():
    """A share of the cores: one each where there are jobs enough to fill them."""
    if workflow.remote_exec or workflow.non_local_exec:
        return settings.slurm.cpus
    jobs = len(study.jobs_behind(asked_targets()))
    return max(1, (workflow.resource_settings.cores or 1) // max(jobs, 1))


def receipts_behind(target):
    return [FOLDER / f"receipts/{job.name}.json" for job in study.training_behind([target])]


def analyses_behind(target):
    return [job.name for job in study.analyses_behind([target])]


def numbers_behind(target):
    experiments = study.experiments_behind([target])
    return [
        *(
            FOLDER / f"numbers/{name}/{file}"
            for name in experiments
            for file in ("energy.json", "fits.json")
        ),
        *(
            FOLDER / f"numbers/{name}{suffix}"
            for name in analyses_behind(target)
            for suffix in (".csv.gz", ".json")
        ),
    ]


def drawn(stem, suffixes, category, caption):
    """An output's files. The first goes into the report."""
    shown = report(f"{stem}{suffixes[0]}", caption=caption, category=category)
    return [shown, *(f"{stem}{suffix}" for suffix in suffixes[1:])]


def pictures_shown_by(target):
    """The document shows the other outputs, with the footnotes that their provenance holds."""
    if target != "reproduction":
        return []
    footnotes = [FOLDER / f"{name}.provenance.json" for name in study.expand(["paper"])]
    return study.pictures(["paper", "dynamics"]) + footnotes


def fitting(name):
    own, order = settings.experiments[name], [one.names for one in study.curves[name]]
    return {"name": name, "goal": own.goal, "threshold": own.threshold, "order": order}


def due_in_record(targets):
    curves, analyses = study.due(targets)
    names = [f"curves/{one.name}" for one in curves] + [f"analyses/{one.name}" for one in analyses]
    return [FOLDER / f"recorded/{name}.json" for name in names]


def outputs_of(targets):
    shown = ["paper", "dynamics"] if "reproduction" in study.expand(targets) else []
    return [
        {"target": target, "scale": settings.scale, "analyses": analyses_behind(target)}
        | {"experiments": study.experiments_behind([target])}
        for target in study.expand([*targets, *shown])
    ]


def files_of(target):
    """A target's pictures and every file on the way, so that a lost one is made again."""
    if study.record:
        return [FOLDER / "recorded/outputs.json"]
    return [
        *study.pictures([target]),
        *pictures_shown_by(target),
        *numbers_behind(target),
        *receipts_behind(target),
        *manifests_behind([target]),
    ]
