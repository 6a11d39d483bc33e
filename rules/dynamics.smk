from learning_capacity.studies.dynamics.catalogue import CLAIMS, FIGURES


rule draw_dynamics:
    input:
        study.numbers_behind("dynamics"),
    output:
        [
            drawn(FOLDER / stem, (".png", ".pdf", ".csv"), "Capacity control", caption_file(text))
            for stem, text in FIGURES.items()
        ],
        drawn(
            FOLDER / CLAIMS,
            (".md", ".tex", ".csv"),
            "Capacity control",
            caption_file("The claims about capacity control, each with a computed verdict."),
        ),
        FOLDER / "dynamics.provenance.json",
    log:
        FOLDER / "logs/draw/dynamics.log",
    conda:
        "../envs/analysis.yaml"
    resources:
        **light_resources(settings),
    params:
        job=lambda wildcards: study.draw_job("dynamics"),
        script=script("draw_output.py"),
        folder=untracked(FOLDER),
    shell:
        "{params.script} {params.job:q} {params.folder:q} > {log:q}"
