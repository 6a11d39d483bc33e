# learning_capacity/studies/outputs.py lists each table and figure, with its function and sources.
from learning_capacity.studies.outputs import TARGETS
from learning_capacity.workflow.captions import caption_file

DRAWING_CODE = own_code("workflow/draw_output.py", "studies/outputs.py")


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


# draw_table1, draw_figure1, ..., draw_claims and draw_dynamics
for target, outputs in TARGETS.items():

    rule:
        name:
            f"draw_{target}"
        input:
            numbers=numbers_behind(target),
            stale=if_stale(f"draw_{target}"),
        output:
            [
                drawn(FOLDER / name, one.suffixes, one.text, caption_file(one.caption))
                for name, one in outputs.items()
            ],
            FOLDER / f"{target}.provenance.json",
        log:
            FOLDER / "logs" / "draw" / f"{target}.log",
        conda:
            "../envs/analysis.yaml"
        resources:
            **light_resources(settings),
        params:
            target=target,
            experiments=as_json(study.experiments_behind([target])),
            analyses=as_json(analyses_behind(target)),
            code=DRAWING_CODE + own_code(*sorted({one.file for one in outputs.values()})),
            sign=sign(f"draw_{target}"),
        shell:
            "{STEP}.draw_output --target={params.target} --scale={settings.scale}"
            " --experiments={params.experiments:q} --analyses={params.analyses:q}"
            " --folder={FOLDER:q} {params.sign} > {log:q}"


rule draw_experiment:
    input:
        energy=FOLDER / "numbers/{experiment}/energy.json",
        fits=FOLDER / "numbers/{experiment}/fits.json",
        stale=if_stale("draw_experiment"),
    output:
        drawn(
            FOLDER / "experiments/{experiment}",
            (".png", ".pdf", ".csv", ".md", ".provenance.json"),
            "Experiments",
            "captions/experiment.rst",
        ),
    log:
        FOLDER / "logs/draw/experiments/{experiment}.log",
    conda:
        "../envs/analysis.yaml"
    resources:
        **light_resources(settings),
    params:
        experiments=lambda w: as_json([w.experiment]),
        code=DRAWING_CODE,
        sign=sign("draw_experiment"),
    shell:
        "{STEP}.draw_output --target={wildcards.experiment} --scale={settings.scale}"
        " --experiments={params.experiments:q} --analyses=[] --folder={FOLDER:q}"
        " {params.sign} > {log:q}"
