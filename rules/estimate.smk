# From trained models to numbers. A receipt lists where a training job stored its predictions, and
# a record is a folder of finished results that runs add to.
#   rerun  a file newer than every output, which forces the job; none if the job is done
#   call   the job's arguments, which its script reads


# U(N), the held-out loss at each training size, for each curve.
# cells.csv.gz has the loss of every single model.
# {curves} is an experiment, or for a record one curve: EXPERIMENT/DATASET/LEARNER/PROTOCOL.
rule aggregate_energy:
    input:
        receipts=lambda w: receipts_of(w.curves),
        rerun=lambda w: unless_done(calls.aggregate_energy(study, w.curves)),
    output:
        energy=result("numbers/{curves}/energy.json"),
        cells=result("numbers/{curves}/cells.csv.gz"),
    log:
        FOLDER / "logs/aggregate/{curves}.log",
    wildcard_constraints:
        curves=one_of(study.shares if HAS_RECORD else study.curves),
    priority: 10**9  # before more training, so that a stopped run has recorded all it finished
    conda:
        "../envs/analysis.yaml"
    resources:
        **light_resources(settings),
    params:
        call=lambda w: calls.aggregate_energy(study, w.curves).as_json(),
    shell:
        run_script("scripts/aggregate_energy.py")


# The sigmoid and the polynomial through U(N), the regime and the advice.
rule fit_capacity:
    input:
        energy=lambda w: energy_of(w.experiment),
        rerun=lambda w: unless_done(calls.fit_capacity(study, w.experiment)),
    output:
        fits=result("numbers/{experiment}/fits.json"),
    log:
        FOLDER / "logs/fit/{experiment}.log",
    localrule: HAS_RECORD  # only the main process knows which curves the run records
    conda:
        "../envs/analysis.yaml"
    resources:
        **light_resources(settings),
    params:
        call=lambda w: calls.fit_capacity(study, w.experiment).as_json(),
    shell:
        run_script("scripts/fit_capacity.py")
