# One machine, all of its cores.
cores: all
scheduler: greedy # the default solver takes five times as long per job
rerun-incomplete: true
keep-going: true
rerun-triggers: [mtime, software-env] # a stamp notices other changes: see rules/common.smk
