"""Makes Snakemake's SLURM plugin see the end of every job. Left alone, it waits for ever for a job
on a hidden partition, one that was preempted for good, and one that SLURM has forgotten."""

from collections.abc import Awaitable, Callable
from typing import Any

States = dict[str, str]
Query = Callable[[str, Any], Awaitable[tuple[States | None, float | None]]]


class EveryEnd:
    """Stands in for the plugin's query, which maps the id of each job of the run to its state."""

    def __init__(self, query: Query) -> None:
        self.query = query
        self.awaited: set[str] = set()
        self.last: States = {}
        self.absences: dict[str, int] = {}

    async def __call__(self, command: str, logger: Any) -> tuple[States | None, float | None]:
        from_queue = command.startswith("squeue")
        states, seconds = await self.query(f"{command} --all" if from_queue else command, logger)
        if states is None:  # SLURM did not answer
            return states, seconds
        # A job that is being requeued can pass through either condition, so it takes two looks.
        ended = {
            job: "CANCELLED"
            for job, state in states.items()
            if state == self.last.get(job) == "PREEMPTED"
        }
        # The queue knows a job from its submission on, but the accounts can lag.
        absent = (self.awaited if from_queue else self.last.keys()) - states.keys()
        self.absences = {job: self.absences.get(job, 0) + 1 for job in absent}
        # The plugin takes UNKNOWN for an end, and leaves the verdict to the job's outputs.
        ended |= {job: "UNKNOWN" for job, count in self.absences.items() if count > 1}
        self.last |= states
        return states | ended, seconds


def watch_every_end() -> None:
    import snakemake_executor_plugin_slurm as plugin

    if isinstance(plugin.query_job_status, EveryEnd):
        return
    query, check = EveryEnd(plugin.query_job_status), plugin.Executor.check_active_jobs

    def check_active_jobs(executor: Any, jobs: list[Any]) -> Any:
        query.awaited = {job.external_jobid for job in jobs}
        return check(executor, jobs)

    plugin.query_job_status, plugin.Executor.check_active_jobs = query, check_active_jobs
