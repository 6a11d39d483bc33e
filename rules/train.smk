# The jobs that train. A manifest is the JSON file that describes a prepared dataset.
#   checked  makes a job that has work to do wait for `check_study`
#   rerun    a file newer than every output, which forces the job; none if the job is done
#   call     the job's arguments, which its script reads

# The target "curves" stands for every experiment.
NETWORKS = {curve.learner for curve in study.curves_behind(["curves"]) if curve.kind.uses_torch}
ESTIMATORS = set(settings.learners) - NETWORKS
HARDWARE = "--device={resources.device} --threads={threads}"


# A cell is one model, with its training rows, its held-out rows and its seed.
# One job trains some of a curve's cells, or several cheap curves. {cells} is a share such as 2of4,
# or with `cells_per_job: 1` a single model, such as n500-bootstrap0-fold3-seed1.
# The predictions go into the store, and the receipt says where. The store is no declared output,
# as Snakemake would delete it when a job fails.
rule train_networks:
    input:
        manifest=study.manifest("{dataset}"),
        checked=lambda w: check_before(training_job(w), calls.train_cells(study, training_job(w))),
        rerun=lambda w: unless_done(calls.train_cells(study, training_job(w))),
    output:
        receipt=FOLDER / "receipts/{experiment}/{dataset}/{learner}/{protocol}/{cells}.json",
    log:
        FOLDER / "logs/train/{experiment}/{dataset}/{learner}/{protocol}/{cells}.log",
    benchmark:
        FOLDER / "benchmarks/{experiment}/{dataset}/{learner}/{protocol}/{cells}.tsv"
    wildcard_constraints:
        learner=one_of(sorted(NETWORKS)),
    priority: lambda w: round(training_job(w).seconds)  # the longest first
    conda:
        TRAINING_ENV
    threads: lambda w: threads_per_job()
    resources:
        **training_resources(settings, training_job, gpu=True),
    params:
        call=lambda w: calls.train_cells(study, training_job(w)).as_json(),
    shell:
        run_script("scripts/train_cells.py", HARDWARE)


# Learners without torch get a rule of their own, so that they never ask for a GPU.
use rule train_networks as train_estimators with:
    wildcard_constraints:
        learner=one_of(sorted(ESTIMATORS)),
    conda:
        "../envs/train-cpu.yaml"
    resources:
        **training_resources(settings, training_job, gpu=False),


# {analysis} is a section of the config and a name in it, such as sgld/lenet. Each gives one table.
rule run_analysis:
    input:
        manifest=lambda w: manifests_of([analysis_job(w)]),
        checked=lambda w: check_before(analysis_job(w), calls.run_analysis(study, analysis_job(w))),
        rerun=lambda w: unless_done(calls.run_analysis(study, analysis_job(w))),
    output:
        table=result("numbers/{analysis}.csv.gz"),
        setup=result("numbers/{analysis}.json"),
    log:
        FOLDER / "logs/{analysis}.log",
    benchmark:
        FOLDER / "benchmarks/{analysis}.tsv"
    priority: lambda w: round(analysis_job(w).seconds)
    conda:
        TRAINING_ENV
    threads: lambda w: threads_per_job()
    resources:
        **training_resources(settings, analysis_job, gpu=True),
    params:
        call=lambda w: calls.run_analysis(study, analysis_job(w)).as_json(),
    shell:
        run_script("scripts/run_analysis.py", HARDWARE)
