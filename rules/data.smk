from learning_capacity.data.source import data_folder
from learning_capacity.workflow.steps.receipts import stamp

DATA_DIR = data_folder(settings.data_dir)


rule prepare_data:
    output:
        manifest=FOLDER / "data/{dataset}/manifest.json",
    log:
        FOLDER / "logs/data/{dataset}.log",
    localrule: True  # compute nodes often have no network
    conda:
        "../envs/train-cpu.yaml"
    params:
        source=lambda w: as_json(source(w).plain()),
        data_dir=lambda w: str(DATA_DIR),
        download=as_json(settings.download),
        files=lambda w: as_json({path.name: stamp(path) for path in source(w).files(DATA_DIR)}),
        code=lambda w: code_of(type(source(w))),
    shell:
        run_script(
            "scripts/prepare_data.py",
            "--source={params.source:q} --data-dir={params.data_dir:q}"
            " --download={params.download} --manifest={output.manifest:q}",
        )


# Training waits for this one, so that bad input stops the run before any training.
rule check_study:
    input:
        manifests=lambda w: manifests_behind(asked_targets()),
    output:
        checked=FOLDER / "data/checked.json",
    log:
        FOLDER / "logs/check_study.log",
    localrule: True
    conda:
        "../envs/train-cpu.yaml"
    params:
        curves=lambda w: as_json(study.due(asked_targets())[0]),
    shell:
        run_script(
            "scripts/check_study.py",
            "--curves={params.curves:q} --checked={output.checked:q}",
        )
