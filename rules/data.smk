# The steps before training. A manifest is the JSON file that describes a prepared dataset.
#   rerun  a file newer than every output, which forces the job; none if the job is done
#   call   the job's arguments, which its script reads


# Loads or downloads a dataset, and leaves a copy that every job can read quickly.
rule prepare_data:
    input:
        rerun=lambda w: unless_done(calls.prepare_data(study, w.dataset)),
    output:
        manifest=study.manifest("{dataset}"),
    log:
        FOLDER / "logs/data/{dataset}.log",
    localrule: True  # compute nodes often have no network
    conda:
        "../envs/train-cpu.yaml"
    params:
        call=lambda w: calls.prepare_data(study, w.dataset).as_json(),
    shell:
        run_script("scripts/prepare_data.py")


# Training waits for this one, so that bad input stops the run before any training.
rule check_study:
    input:
        manifests=lambda w: manifests_of(study.due_jobs(run_targets())),
        rerun=lambda w: unless_done(calls.check_study(study, run_targets())),
    output:
        checked=FOLDER / "data/checked.json",
    log:
        FOLDER / "logs/check_study.log",
    localrule: True
    conda:
        "../envs/train-cpu.yaml"
    params:
        call=lambda w: calls.check_study(study, run_targets()).as_json(),
    shell:
        run_script("scripts/check_study.py")
