from learning_capacity.studies.paper.catalogue import OUTPUTS

for stem, described in OUTPUTS.items():

    rule:
        name:
            f"draw_{stem}"
        input:
            study.numbers_behind(stem),
        output:
            drawn(
                FOLDER / stem,
                (*described.suffixes, ".provenance.json"),
                "Learning Capacity",
                caption_file(described.caption),
            ),
        log:
            FOLDER / "logs" / "draw" / f"{stem}.log",
        conda:
            "../envs/analysis.yaml"
        resources:
            **light_resources(settings),
        params:
            job=lambda wildcards, stem=stem: study.draw_job(stem),
            script=script("draw_output.py"),
            folder=untracked(FOLDER),
        shell:
            "{params.script} {params.job:q} {params.folder:q} > {log:q}"
