# With the config key `record`, these take the place of the rules that sum up, fit and draw.
# The record's files are no declared outputs, as Snakemake would delete them before a job runs.
CURVE = "{experiment}/{dataset}/{learner}/{protocol}"


rule record_curve:
    input:
        receipts=lambda w: [study.output(job) for job in study.jobs[curve(w).name]],
    output:
        done=FOLDER / f"recorded/curves/{CURVE}.json",
    log:
        FOLDER / f"logs/record/{CURVE}.log",
    wildcard_constraints:
        learner="[^/]+",
    priority: 10**9  # so that an interrupted run has recorded all that it finished
    conda:
        "../envs/analysis.yaml"
    resources:
        **light_resources(settings),
    params:
        curve=lambda w: as_json(summing_job(settings, [curve(w)])),
        experiment=lambda w: as_json(fitting(w.experiment)),
        data=lambda w: str(FOLDER / "data"),
        store=str(STORE),
        record=settings.record,
        scale=settings.scale,
    shell:
        run_script(
            "scripts/record_curve.py",
            "--curve={params.curve:q} --experiment={params.experiment:q} --data={params.data:q}"
            " --store={params.store:q} --record={params.record:q} --scale={params.scale}"
            " --done={output.done:q}",
            given="printf '%s\\n' {input.receipts:q}",
        )


rule record_analysis:
    input:
        table=FOLDER / "numbers/{analysis}.csv.gz",
        about=FOLDER / "numbers/{analysis}.json",
    output:
        done=FOLDER / "recorded/analyses/{analysis}.json",
    log:
        FOLDER / "logs/record/{analysis}.log",
    priority: 10**9
    localrule: True
    conda:
        "../envs/analysis.yaml"
    params:
        record=settings.record,
        scale=settings.scale,
    shell:
        run_script(
            "scripts/record_analysis.py",
            "--name={wildcards.analysis} --about={input.about:q} --table={input.table:q}"
            " --record={params.record:q} --scale={params.scale} --done={output.done:q}",
        )


rule draw_record:
    input:
        recorded=lambda w: due_in_record(asked_targets()),
    output:
        done=FOLDER / "recorded/outputs.json",
    log:
        FOLDER / "logs/record/outputs.log",
    localrule: True
    conda:
        "../envs/analysis.yaml"
    params:
        experiments=as_json([fitting(name) for name in settings.experiments]),
        outputs=lambda w: as_json(outputs_of(asked_targets())),
        record=settings.record,
    shell:
        run_script(
            "scripts/draw_record.py",
            "--experiments={params.experiments:q} --outputs={params.outputs:q}"
            " --record={params.record:q} --done={output.done:q}",
        )
