# Two reasons to run a job again that Snakemake cannot see. The last lines add them to each rule.
#
# - Snakemake has no record of a cluster job that outlived its controller. So each job notes a
#   signature of its params and outputs, under FOLDER/signatures.
# - The store and the prepared data are no declared outputs, and can be damaged.
#
# In either case the input `stale` is a file made just now. Nothing is deleted, so a dry run is safe.
from tempfile import NamedTemporaryFile

from learning_capacity.files import digest
from learning_capacity.workflow.steps.receipts import cells_are_stored, data_is_prepared, is_signed


def cells_are_valid(wildcards, receipt):
    """A user's own code can change unseen, and only its job can find that out."""
    return not training(wildcards).learner.runs_users_code and cells_are_stored(receipt, STORE)


@cache
def new_file(reason):
    return NamedTemporaryFile(prefix=f"{reason}-", dir=".snakemake")


def watch(own, is_intact=lambda wildcards, output: True):
    params = dict(own.params.items())

    def signature(wildcards):
        outputs = [Path(output.format(**wildcards)) for output in own.output]
        values = {name: str(p(wildcards) if callable(p) else p) for name, p in params.items()}
        return FOLDER / "signatures" / outputs[0].relative_to(FOLDER), digest(values), outputs

    def stale(wildcards):
        note, value, outputs = signature(wildcards)
        if not (workflow.is_main_process and outputs[0].exists()):
            return []
        if not is_signed(note, value, outputs):
            return [new_file("its-params-code-or-outputs-changed").name]
        return [] if is_intact(wildcards, outputs[0]) else [new_file("to-check-its-work").name]

    # Snakemake never compares a param that takes `output`.
    def python_in_root(wildcards, output):
        return f"{PYTHON} -P {shlex.quote(str(ROOT))}"

    def sign(wildcards, output):
        note, value, outputs = signature(wildcards)
        files = shlex.join(str(path.absolute()) for path in [note, *outputs])
        # A step ends when the process $PPID does.
        return f"--snakemake=$PPID --sign {value} {files}"

    own.rule.set_input(stale=stale)
    own.rule.set_params(python_in_root=python_in_root, sign=sign)


watch(rules.prepare_data, lambda wildcards, manifest: data_is_prepared(manifest))
watch(rules.train_networks, cells_are_valid)
watch(rules.train_estimators, cells_are_valid)
for name in ["check_study", "run_analysis", "aggregate_energy", "fit_capacity"]:
    watch(getattr(rules, name))
for name in [*TARGETS, "experiment"]:
    watch(getattr(rules, f"draw_{name}"))
for name in ["record_curve", "record_analysis", "draw_record"]:  # they are asked for only when due
    watch(getattr(rules, name), lambda wildcards, done: False)
