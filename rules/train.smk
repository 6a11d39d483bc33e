CURVES = [curve for curves in study.curves.values() for curve in curves]
NETWORKS = {curve.learner for curve in CURVES if curve.kind.uses_torch}


# One job trains some of a curve's cells. {cells} is a share such as 2of4, or with
# `cells_per_job: 1` a single model, such as n500-bootstrap0-fold3-seed1.
# The held-out losses go into STORE, and the receipt says where. STORE is no declared output,
# as Snakemake would delete it when a job fails.
rule train_networks:
    input:
        manifest=FOLDER / "data/{dataset}/manifest.json",
        checked=lambda w: check_before(training(w)),
    output:
        receipt=FOLDER / "receipts/{experiment}/{dataset}/{learner}/{protocol}/{cells}.json",
    log:
        FOLDER / "logs/train/{experiment}/{dataset}/{learner}/{protocol}/{cells}.log",
    benchmark:
        FOLDER / "benchmarks/{experiment}/{dataset}/{learner}/{protocol}/{cells}.tsv"
    wildcard_constraints:
        learner=one_of(sorted(NETWORKS)),
    priority: lambda w: round(training(w).seconds)
    conda:
        TRAINING_ENV
    threads: lambda w: threads_per_job()
    resources:
        **training_resources(settings, training, gpu=True),
    params:
        learner=lambda w: as_json(training(w).learner.plain()),
        protocol=lambda w: as_json(training(w).protocol.plain()),
        share=lambda w: training(w).share,
        seed=settings.seed,
        code=lambda w: training(w).code,
        store=str(STORE),
    shell:
        run_script(
            "scripts/train_cells.py",
            "--manifest={input.manifest:q} --learner={params.learner:q}"
            " --protocol={params.protocol:q} --share={params.share} --seed={params.seed}"
            " --store={params.store:q} --receipt={output.receipt:q} --device={resources.device}"
            " --threads={threads}",
        )


use rule train_networks as train_estimators with:
    wildcard_constraints:
        learner=one_of(sorted(set(settings.learners) - NETWORKS)),
    conda:
        "../envs/train-cpu.yaml"
    resources:
        **training_resources(settings, training, gpu=False),


# {analysis} is sgld/NAME, pac_bayes/NAME or dynamics/PART. Each gives one table.
rule run_analysis:
    input:
        manifest=lambda w: [
            FOLDER / f"data/{name}/manifest.json" for name in [analysis(w).dataset] if name
        ],
        checked=lambda w: check_before(analysis(w)),
    output:
        table=FOLDER / "numbers/{analysis}.csv.gz",
        about=FOLDER / "numbers/{analysis}.json",
    log:
        FOLDER / "logs/{analysis}.log",
    benchmark:
        FOLDER / "benchmarks/{analysis}.tsv"
    priority: lambda w: round(analysis(w).seconds)
    conda:
        TRAINING_ENV
    threads: lambda w: threads_per_job()
    resources:
        **training_resources(settings, analysis, gpu=True),
    params:
        settings=lambda w: as_json(analysis(w).settings),
        learner=lambda w: as_json(analysis(w).learner),
        source=lambda w: as_json(settings.datasets.get(analysis(w).dataset)),
        seed=settings.seed,
        code=lambda w: analysis(w).code,
        store=str(STORE),
        checkpoints=lambda w: str(FOLDER / "checkpoints" / w.analysis),
    shell:
        run_script(
            "scripts/run_analysis.py",
            "--manifest={input.manifest:q} --source={params.source:q}"
            " --settings={params.settings:q} --learner={params.learner:q} --seed={params.seed}"
            " --code={params.code} --store={params.store:q} --device={resources.device}"
            " --checkpoints={params.checkpoints:q}"
            " --table={output.table:q} --about={output.about:q}",
        )
