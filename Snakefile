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
include: "rules/record.smk"
include: "rules/reruns.smk"


rule all:
    default_target: True
    input:
        files_of("all"),


for target in study.targets:

    rule:
        name:
            target
        input:
            files_of(target),
