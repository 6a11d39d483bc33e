# learning_capacity/studies/outputs.py lists each table and figure, with its function and sources.
from learning_capacity.studies.outputs import TARGETS
from learning_capacity.workflow.launch.captions import caption_file

DRAWING_CODE = own_code("workflow/steps/draw_output.py", "studies/outputs.py")


# draw_table1, draw_figure1, ..., draw_claims, draw_dynamics and draw_reproduction
for target, outputs in TARGETS.items():

    rule:
        name:
            f"draw_{target}"
        input:
            numbers=numbers_behind(target),
            shown=pictures_shown_by(target),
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
            code=DRAWING_CODE
            + own_code(*sorted({f for one in outputs.values() for f in one.files})),
            folder=lambda w: str(FOLDER),
            scale=settings.scale,
        shell:
            run_script(
                "scripts/draw_output.py",
                "--target={params.target} --scale={params.scale} --folder={params.folder:q}"
                " --experiments={params.experiments:q} --analyses={params.analyses:q}",
            )


rule draw_experiment:
    input:
        energy=FOLDER / "numbers/{experiment}/energy.json",
        fits=FOLDER / "numbers/{experiment}/fits.json",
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
        folder=lambda w: str(FOLDER),
        scale=settings.scale,
    shell:
        run_script(
            "scripts/draw_output.py",
            "--target={wildcards.experiment} --scale={params.scale}"
            " --experiments={params.experiments:q} --analyses=[] --folder={params.folder:q}",
        )
