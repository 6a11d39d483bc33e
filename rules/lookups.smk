# From a rule's wildcards, or a target's name, to its job and to the files that it needs.
#
# `w` is a rule's wildcards, and `study` is the config divided into jobs. A target is a table, a
# figure or an experiment. A record is a folder of finished results that runs add to, and a job is
# due if its result is not there or out of date.
from learning_capacity.studies.outputs import TARGETS
from learning_capacity.workflow.config.drawings import drawing_by_config, drawings_of_run
from learning_capacity.workflow.launch.captions import caption_file
from learning_capacity.workflow.output_files import (
    DOCUMENT,
    SHOWN_IN_DOCUMENT,
    files_by_output,
    provenance_file,
)


def run_targets():
    """Return the named targets of this run, or `all` if it names only files or rules.

    Snakemake knows them only once it has read the rules, so only input functions may ask.
    """
    return sorted(set(workflow.dag_settings.targets) & {"all", *study.targets}) or ["all"]


def final_files(target):
    """Return a target's tables and figures. A record's other outputs are kept in step too."""
    targets = drawings() if HAS_RECORD else [target]
    return [study.declared(name) for name in study.main_files(targets)]


# Training


def training_job(w):
    return study.training[f"{w.experiment}/{w.dataset}/{w.learner}/{w.protocol}/{w.cells}"]


def analysis_job(w):
    return study.analyses[w.analysis]


def manifests_of(jobs):
    """Return the files that describe the prepared datasets of these jobs."""
    datasets = {job.dataset for job in jobs if job.dataset}
    return [study.manifest(dataset) for dataset in sorted(datasets)]


def check_before(job, call):
    """Return the input that makes a job wait for `check_study`, if the job has work to do.

    A finished job gets no such input, so a new check does not rerun it. Snakemake's ancient() would
    hide real changes: while the check is due, Snakemake would rerun no later job.
    """
    data_is_due = job.dataset and unless_done(calls.prepare_data(study, job.dataset))
    if data_is_due or unless_done(call):
        return [FOLDER / "data/checked.json"]
    return []


@cache
def threads_per_job():
    """Return a job's share of the cores: one, where there are jobs enough to fill them."""
    if workflow.remote_exec or workflow.non_local_exec:
        return settings.slurm.cpus
    cores = workflow.resource_settings.cores or 1
    jobs = len(study.due_jobs(run_targets())) or 1
    return max(1, cores // jobs)


# Numbers


def receipts_of(name):
    """Return the files that list where the models of an experiment, or one curve, are stored."""
    return [study.output(job) for job in study.jobs_for(calls.curves_named(study, name))]


def energy_of(experiment):
    """Return what to aggregate before an experiment is fitted.

    A record takes a curve at a time, as soon as it is trained, and only those that it lacks.
    """
    names = [experiment]
    if HAS_RECORD:
        due = study.due_curves(run_targets())
        names = [curve.name for curve in due if curve.experiment == experiment]
    return [study.declared(f"numbers/{name}/energy.json") for name in names]


# Outputs


@cache
def drawings():
    """Return, for each target that this run draws, the experiments and analyses that it shows."""
    return drawings_of_run(study, run_targets())


def drawing(target):
    """Return what a target is drawn from: as this run decides, or else as the config says."""
    return drawings().get(target) or drawing_by_config(study, target)


def numbers_of(target):
    """Return the fits and the analyses that must be made before a target is drawn."""
    experiments = [name for name in drawing(target).experiments if name in study.curves]
    analyses = drawing(target).analyses
    if HAS_RECORD:
        analyses = [job.name for job in study.due_analyses(run_targets()) if job.name in analyses]
    fits = [study.declared(f"numbers/{name}/fits.json") for name in experiments]
    return fits + [study.declared(f"numbers/{name}.json") for name in analyses]


def shown_by(target):
    """Return the outputs that a target shows. Only the document shows any."""
    if target != DOCUMENT:
        return []
    return [study.declared(name) for name in study.main_files(SHOWN_IN_DOCUMENT)]


def outputs_of(target):
    """Declare a target's files. The main one of each output goes into Snakemake's report."""
    declared = []
    for name, (main_file, *other_files) in files_by_output(target).items():
        if HAS_RECORD:
            declared.append(result(main_file))
        elif target in TARGETS:
            output = TARGETS[target][name]
            caption = caption_file(output.caption)
            declared.append(report(result(main_file), caption=caption, category=output.category))
        else:
            caption = "captions/experiment.rst"
            declared.append(report(result(main_file), caption=caption, category="Experiments"))
        declared += map(result, other_files)
    return [*declared, result(provenance_file(target))]
