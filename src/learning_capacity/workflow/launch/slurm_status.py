"""Makes Snakemake's SLURM plugin see the end of every job.

Left alone, it waits for ever for a job on a hidden partition, one that was preempted for good, and
one that SLURM has forgotten.
"""

from collections.abc import Awaitable, Callable
from typing import Any

States = dict[str, str]  # SLURM's state of each job, by its id
Query = Callable[[str, Any], Awaitable[tuple[States | None, float | None]]]


class StatusQuery:
    """Wraps the plugin's query for the jobs' states, and reports those three cases as ends.

    A job that is being requeued can look preempted or absent for a moment. So either has to be
    seen twice in a row.
    """

    def __init__(self, query: Query) -> None:
        self.query = query
        self.active_jobs: set[str] = set()
        self.last_states: States = {}
        self.last_absent: set[str] = set()

    async def __call__(self, command: str, logger: Any) -> tuple[States | None, float | None]:
        """Return the jobs' states with the ends filled in, and the seconds that the query took."""
        uses_squeue = command.startswith("squeue")
        if uses_squeue:
            command += " --all"  # with hidden partitions
        states, seconds = await self.query(command, logger)
        if states is None:  # SLURM did not answer
            return states, seconds

        ends = {}
        for job, state in states.items():
            if state == "PREEMPTED" and self.last_states.get(job) == "PREEMPTED":
                ends[job] = "CANCELLED"
        # The queue knows a job from its submission on, but the accounts can lag.
        expected = self.active_jobs if uses_squeue else set(self.last_states)
        absent = expected - states.keys()
        for job in absent & self.last_absent:
            ends[job] = "UNKNOWN"  # the plugin then judges the job by its outputs
        self.last_absent = absent
        self.last_states |= states
        return states | ends, seconds


def watch_every_end() -> None:
    """Put a `StatusQuery` in the place of the plugin's own query, once."""
    import snakemake_executor_plugin_slurm as plugin

    if isinstance(plugin.query_job_status, StatusQuery):
        return
    query = StatusQuery(plugin.query_job_status)
    original_check = plugin.Executor.check_active_jobs

    def check_active_jobs(executor: Any, jobs: list[Any]) -> Any:
        query.active_jobs = {job.external_jobid for job in jobs}
        return original_check(executor, jobs)

    plugin.query_job_status = query
    plugin.Executor.check_active_jobs = check_active_jobs
