# Snakemake applies these to every run, beside any --profile.

# After a kill, redo what a rule of your own left half written, without being asked to.
rerun-incomplete: true
# The default scheduler takes most of a second per job when thousands are ready.
scheduler: greedy
scheduler-subsample: 100
show-failed-logs: true
