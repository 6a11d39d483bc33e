"""A real SLURM with one made-up node, from Debian's packages. It needs root.

It lives in namespaces of its own: its network is loopback alone, and it ends with the test
process, however that ends.
"""

import os
import shutil
import socket
import stat
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from faults.runs import wait_until

PATH = f"{os.environ['PATH']}:/usr/sbin:/sbin"
PROGRAMS = ("slurmctld", "slurmd", "sbatch", "munged", "ip", "unshare", "nsenter")
NAMESPACES = ("unshare", "--net", "--pid", "--mount-proc", "--kill-child")
CONFIG = """\
ClusterName=toy
SlurmctldHost={host}(127.0.0.1)
SlurmUser=root
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}/controller
SlurmdSpoolDir={folder}/node
SlurmctldPidFile={folder}/controller.pid
SlurmdPidFile={folder}/node.pid
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1
MessageTimeout=60
MinJobAge=3600
ReturnToService=2
GresTypes=gpu
PreemptType=preempt/partition_prio
PreemptMode=CANCEL
NodeName=node NodeHostname={host} NodeAddr=127.0.0.1 CPUs=8 RealMemory=32000 \
  Gres=gpu:a100:1,gpu:a100-80gb:1
PartitionName=plain Nodes=node MaxTime=60
PartitionName=graphics Nodes=node MaxTime=60
PartitionName=spare Nodes=node MaxTime=60 Hidden=YES PreemptMode=CANCEL PriorityTier=0
"""
_ENDED = ("COMPLETED", "CANCELLED", "FAILED", "TIMEOUT", "PREEMPTED")


class Job(NamedTuple):
    id: str
    run: str
    rule: str
    state: str
    partition: str
    gpus: str
    cpus: int
    minutes: int
    megabytes: int

    @property
    def alive(self):
        return self.state not in _ENDED


def why_unavailable():
    if missing := [name for name in PROGRAMS if not shutil.which(name, path=PATH)]:
        return f"SLURM is not installed (no {', '.join(missing)}); .ci/run installs it"
    if os.geteuid() != 0:
        return "starting SLURM needs root"
    if subprocess.run([*NAMESPACES, "true"], capture_output=True).returncode:
        return "this machine does not allow new namespaces"
    return None


class Cluster:
    def __init__(self, folder, pid):
        self.prefix = ["nsenter", f"--net=/proc/{pid}/ns/net"]
        self.variables = {"SLURM_CONF": f"{folder}/slurm.conf", "PATH": f"{folder}/bin:{PATH}"}

    def call(self, *command):
        environment = os.environ | self.variables
        return subprocess.check_output([*self.prefix, *command], env=environment, text=True)

    def let_run(self, **partitions):
        """A partition that is down takes jobs, and keeps them in the queue."""
        for name, runs in partitions.items():
            state = "UP" if runs else "DOWN"
            self.call("scontrol", "update", f"PartitionName={name}", f"State={state}")

    def jobs(self, folder):
        """Every job that was submitted from this folder, oldest first."""
        lines = self.call("scontrol", "--oneliner", "show", "jobs").splitlines()
        records = [dict(word.partition("=")[::2] for word in line.split()) for line in lines]
        own = (_job(record) for record in records if record.get("WorkDir") == str(folder))
        return sorted(own, key=lambda job: int(job.id))


def _job(record):
    hours, minutes, _ = map(int, record["TimeLimit"].split(":"))
    memory = record["MinMemoryNode"]
    return Job(
        record["JobId"],
        record["JobName"],
        record["Comment"].removeprefix("rule_").partition("_wildcards")[0],
        record["JobState"],
        record["Partition"],
        record.get("TresPerJob", record.get("TresPerNode", "")).partition("gpu:")[2],
        int(record["CPUs/Task"]),
        60 * hours + minutes,
        int(memory[:-1]) * {"M": 1, "G": 1024}[memory[-1]],
    )


def _configure(folder):
    for name in ("controller", "node", "bin"):
        (folder / name).mkdir()
    host = socket.gethostname().partition(".")[0]
    (folder / "slurm.conf").write_text(CONFIG.format(host=host, folder=folder))
    # A GPU is another /dev/null. SLURM hands it out, but does not show it to CUDA.
    models = ("a100", "a100-80gb")
    for model in models:
        os.mknod(folder / model, stat.S_IFCHR | 0o666, Path("/dev/null").stat().st_rdev)
    gpus = (f"Name=gpu Type={model} File={folder}/{model} Flags=no_gpu_env\n" for model in models)
    (folder / "gres.conf").write_text("".join(gpus))
    # Nothing is hidden from root, so the queue is read as an ordinary user would read it.
    folder.chmod(0o755)
    squeue, real = folder / "bin" / "squeue", shutil.which("squeue", path=PATH)
    squeue.write_text(
        f'#!/bin/sh\ncase "$*" in *--me*) exec {real} "$@";; esac\n'
        f'exec setpriv --reuid=nobody --regid=nogroup --clear-groups {real} "$@"\n'
    )
    squeue.chmod(0o755)
    # Snakemake calls srun without the SLURM_ variables, and a real site needs none.
    srun = folder / "bin" / "srun"
    real = shutil.which("srun", path=PATH)
    srun.write_text(f'#!/bin/sh\nexport SLURM_CONF={folder}/slurm.conf\nexec {real} "$@"\n')
    srun.chmod(0o755)


@contextmanager
def toy_cluster():
    # Not pytest's folder, whose name can be too long for a socket.
    with tempfile.TemporaryDirectory(prefix="slurm-") as name:
        folder, log = Path(name), Path(name, "daemons.log")
        _configure(folder)
        command = [*NAMESPACES, "sh", Path(__file__).with_name("daemons.sh")]
        environment = {"PATH": PATH, "SLURM_CONF": f"{folder}/slurm.conf"}
        with (
            log.open("w") as out,
            subprocess.Popen(
                command, cwd=folder, env=environment, stdin=subprocess.PIPE, stdout=out, stderr=out
            ) as first,
        ):
            cluster = Cluster(folder, first.pid)

            def is_up():
                assert first.poll() is None, log.read_text()
                return (folder / "started").exists() and "idle" in cluster.call("sinfo")

            wait_until(is_up, log.read_text)
            yield cluster
