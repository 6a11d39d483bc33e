"""Around Snakemake: planning a run, starting and watching it, and recovering from a killed one."""
