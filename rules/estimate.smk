from learning_capacity.workflow.config.jobs import summing_job


# U(N) for each of the experiment's curves. cells.csv.gz has the loss of every single model.
rule aggregate_energy:
    input:
        receipts=lambda w: receipts_behind(w.experiment),
    output:
        energy=FOLDER / "numbers/{experiment}/energy.json",
        cells=FOLDER / "numbers/{experiment}/cells.csv.gz",
    log:
        FOLDER / "logs/aggregate/{experiment}.log",
    conda:
        "../envs/analysis.yaml"
    resources:
        **light_resources(settings),
    params:
        experiment=lambda w: as_json(summing_job(settings, study.curves[w.experiment])),
        data=str(FOLDER / "data"),
        store=str(STORE),
        code=own_code("workflow/steps/aggregate_energy.py", "estimate/**/*.py"),
    # The receipts' paths go through a pipe, as they can outgrow a command line.
    shell:
        run_script(
            "scripts/aggregate_energy.py",
            "--experiment={params.experiment:q} --data={params.data:q} --store={params.store:q}"
            " --energy={output.energy:q} --cells={output.cells:q}",
            given="printf '%s\\n' {input.receipts:q}",
        )


# The sigmoid and the polynomial through U(N), the regime and the advice.
rule fit_capacity:
    input:
        energy=FOLDER / "numbers/{experiment}/energy.json",
    output:
        fits=FOLDER / "numbers/{experiment}/fits.json",
    log:
        FOLDER / "logs/fit/{experiment}.log",
    conda:
        "../envs/analysis.yaml"
    resources:
        **light_resources(settings),
    params:
        goal=lambda w: as_json(settings.experiments[w.experiment].goal),
        threshold=lambda w: as_json(settings.experiments[w.experiment].threshold),
        code=own_code("workflow/steps/fit_capacity.py"),
    shell:
        run_script(
            "scripts/fit_capacity.py",
            "--energy={input.energy:q} --goal={params.goal}"
            " --threshold={params.threshold} --fits={output.fits:q}",
        )
