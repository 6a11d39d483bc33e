# data → training → energy → fit → outputs. docs/explanation/architecture.md follows one number.
from snakemake.utils import min_version

min_version("9.20")


configfile: workflow.current_basedir.join("config.yaml").get_path_or_uri(secret_free=False)


report: "rules/captions/workflow.rst"


include: "rules/common.smk"
include: "rules/lookups.smk"
include: "rules/data.smk"
include: "rules/train.smk"
include: "rules/estimate.smk"
include: "rules/outputs.smk"


rule all:
    default_target: True
    input:
        lambda w: final_files("all"),


# table1, figure1, ..., and a rule for each experiment
for target in study.targets:

    rule:
        name:
            target
        input:
            lambda w, target=target: final_files(target),


onstart:
    if study.record:
        study.record.note_scale(settings.scale)


onsuccess:
    if study.record:
        remove_empty_folders(study.record.folder)
