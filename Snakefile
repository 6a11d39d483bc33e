# data → training → energy → fit → outputs. docs/architecture.md follows one number all the way.
from snakemake.utils import min_version

min_version("9.20")


configfile: workflow.current_basedir.join("config.yaml").get_path_or_uri(secret_free=False)


report: "rules/captions/workflow.rst"


include: "rules/common.smk"
include: "rules/data.smk"
include: "rules/train.smk"
include: "rules/estimate.smk"
include: "rules/outputs.smk"


def files_of(target):
    """A target's pictures and every file on the way, so that a lost one is made again."""
    pictures = [
        (
            [FOLDER / f"{name}{output.suffixes[0]}" for name, output in TARGETS[single].items()]
            if single in TARGETS
            else [FOLDER / f"experiments/{single}.png"]
        )
        for single in study.expand([target])
    ]
    return [
        *sum(pictures, []),
        *numbers_behind(target),
        *receipts_behind(target),
        *manifests_behind([target]),
    ]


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
