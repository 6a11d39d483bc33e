"""The names of the files that drawing a target writes, relative to the folder of outputs."""

from ..studies.outputs import TARGETS

# This page shows all the outputs of two groups of targets.
DOCUMENT = "reproduction"
SHOWN_IN_DOCUMENT = ["paper", "dynamics"]

_EXPERIMENT_SUFFIXES = (".png", ".pdf", ".csv", ".md")


def files_by_output(target: str) -> dict[str, list[str]]:
    """Return the files of each output of a target, the main one first.

    A target that is not in `TARGETS` is an experiment, which has one output.
    """
    if target not in TARGETS:
        return {target: [f"experiments/{target}{suffix}" for suffix in _EXPERIMENT_SUFFIXES]}
    return {
        name: [name + suffix for suffix in output.suffixes]
        for name, output in TARGETS[target].items()
    }


def provenance_file(target: str) -> str:
    if target not in TARGETS:
        return f"experiments/{target}.provenance.json"
    return f"{target}.provenance.json"
