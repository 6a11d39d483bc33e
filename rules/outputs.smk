# Draw tables and figures from finished numbers. The helpers are in common.smk and lookups.smk.
#   numbers    the fits and analyses to draw from
#   shown      other targets' outputs, which only the reproduction page includes
#   rerun      a file newer than every output, which forces the job; none if its stamp is valid
#   localrule  with a record of finished results, as only the main process knows what the run draws
#   call       the job's arguments, which the script reads and the stamp hashes

# draw_table1, draw_figure1, ..., draw_claims, draw_dynamics and draw_reproduction.
# learning_capacity/studies/outputs.py lists each table and figure, with its function and sources.
# `target=target` binds each lambda to its own target, as Snakemake calls it after the loop.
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
