# draw_table1, draw_figure1, ..., draw_claims, draw_dynamics and draw_reproduction.
# learning_capacity/studies/outputs.py lists each table and figure, with its function and sources.
for target in TARGETS:

    rule:
        name:
            f"draw_{target}"
        input:
            numbers=lambda w, target=target: numbers_of(target),
            shown=shown_by(target),
            rerun=lambda w, target=target: unless_done(calls.draw_output(study, drawing(target))),
        output:
            outputs_of(target),
        log:
            FOLDER / "logs" / "draw" / f"{target}.log",
        localrule: HAS_RECORD
        conda:
            "../envs/analysis.yaml"
        resources:
            **light_resources(settings),
        params:
            call=lambda w, target=target: calls.draw_output(study, drawing(target)).as_json(),
        shell:
            run_script("scripts/draw_output.py")


# An experiment's own figure, table and advice.
rule draw_experiment:
    input:
        numbers=lambda w: numbers_of(w.experiment),
        rerun=lambda w: unless_done(calls.draw_output(study, drawing(w.experiment))),
    output:
        outputs_of("{experiment}"),
    log:
        FOLDER / "logs/draw/experiments/{experiment}.log",
    localrule: HAS_RECORD
    conda:
        "../envs/analysis.yaml"
    resources:
        **light_resources(settings),
    params:
        call=lambda w: calls.draw_output(study, drawing(w.experiment)).as_json(),
    shell:
        run_script("scripts/draw_output.py")
