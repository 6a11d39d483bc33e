# U(N) for each of the experiment's curves. cells.csv.gz has the loss of every single model.
rule aggregate_energy:
    input:
        receipts=lambda w: receipts_behind(w.experiment),
        stale=if_stale("aggregate_energy"),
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
        datasets=lambda w: as_json({c.dataset: settings.datasets[c.dataset] for c in curves(w)}),
        learners=lambda w: as_json({c.learner: c.kind for c in curves(w)}),
        protocols=lambda w: as_json({c.protocol.name: c.protocol for c in curves(w)}),
        seed=settings.seed,
        noise_std=lambda w: as_json(settings.experiments[w.experiment].noise_std),
        metric=lambda w: as_json(settings.experiments[w.experiment].metric),
        pos_label=lambda w: as_json(settings.experiments[w.experiment].pos_label),
        floor=lambda w: as_json(settings.experiments[w.experiment].probability_floor),
        calibration=lambda w: as_json(settings.experiments[w.experiment].calibration),
        code=own_code("workflow/aggregate_energy.py", "estimate/**/*.py"),
        sign=sign("aggregate_energy"),
        step=untracked(STEP),
        store=untracked(STORE),
        folder=untracked(FOLDER),
    shell:
        "printf '%s\\n' {input.receipts:q} | {params.step}.aggregate_energy"
        " --datasets={params.datasets:q} --learners={params.learners:q}"
        " --protocols={params.protocols:q} --seed={params.seed} --noise-std={params.noise_std}"
        " --metric={params.metric:q} --pos-label={params.pos_label:q}"
        " --probability-floor={params.floor} --calibration={params.calibration}"
        " --data={params.folder:q}/data --store={params.store:q}"
        " --energy={output.energy:q} --cells={output.cells:q} {params.sign} > {log:q}"


# The sigmoid and the polynomial through U(N), the regime and the advice.
rule fit_capacity:
    input:
        energy=FOLDER / "numbers/{experiment}/energy.json",
        stale=if_stale("fit_capacity"),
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
        code=own_code("workflow/fit_capacity.py"),
        sign=sign("fit_capacity"),
        step=untracked(STEP),
    shell:
        "{params.step}.fit_capacity --energy={input.energy:q} --goal={params.goal}"
        " --threshold={params.threshold} --fits={output.fits:q} {params.sign} > {log:q}"
