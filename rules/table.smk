# The trainings of `learning-capacity estimate --profile`. This is a workflow by itself.
#
# The command pickles each model with the user's data into the folder `work`, and its config is the
# plan that it wrote there. The jobs put their cells into the report's store, from which the command
# then makes its report. They run in the command's own Python, as the pickles need its packages.
import json
import shlex
import sys
from pathlib import Path

from learning_capacity.workflow.config.load import resolve
from learning_capacity.workflow.config.resources import table_resources
from learning_capacity.workflow.launch.slurm_status import watch_every_end
from learning_capacity.workflow.steps.step import command_for

ROOT = Path(str(workflow.current_basedir)).parent
WORK = Path(config["work"])
LOGS = Path(config["logs"])
MODELS = config["models"]
PYTHON = shlex.quote(sys.executable)
settings = resolve(config["settings"])

if workflow.is_main_process and settings.slurm.cpu_partition:
    watch_every_end()


def call(**arguments):
    """Return the JSON that a script reads."""
    return json.dumps({"arguments": arguments | {"store": config["store"]}}, default=str)


rule all:
    input:
        [
            WORK / f"{index}/{batch}.done"
            for index, model in enumerate(MODELS)
            for batch in range(model["batches"])
        ],


# Two rules for each model. The first encodes any texts or images, and checks the stored cells,
# which are the predictions of single trainings. The second trains one batch of the missing cells.
for index, model in enumerate(MODELS):

    rule:
        name:
            f"prepare_model_{index}"
        input:
            task=WORK / f"{index}/task.pickle",
        output:
            ready=WORK / f"{index}/ready.pickle",
            checks=WORK / f"{index}/checks.json",
        log:
            LOGS / f"model{index}-prepare.log",
        threads: settings.slurm.cpus
        resources:
            **table_resources(settings, model["megabytes"], gpu=model["gpu"]),
        params:
            call=lambda w, input, output: call(**input, **output),
        shell:
            command_for(PYTHON, ROOT / "scripts/prepare_model.py", "--threads={threads}")

    rule:
        name:
            f"train_batch_{index}"
        input:
            ready=WORK / f"{index}/ready.pickle",
        output:
            touch(WORK / f"{index}/{{batch}}.done"),
        log:
            LOGS / f"model{index}-batch{{batch}}.log",
        threads: settings.slurm.cpus
        resources:
            **table_resources(settings, model["megabytes"], gpu=model["gpu"]),
        params:
            call=lambda w, input, batches=model["batches"]: call(
                ready=input.ready, batch=int(w.batch), batches=batches
            ),
        shell:
            command_for(PYTHON, ROOT / "scripts/train_batch.py", "--threads={threads}")
