# Snakemake applies these to every run, beside any --profile.

# Stamps in results/ say what is current, so Snakemake's own records need not.
rerun-triggers: mtime
# A file gets its final name only when it is whole, so whatever a crash leaves can be kept.
ignore-incomplete: true
keep-incomplete: true
# adnn takes a lock that ends with its process; Snakemake's own would outlive kill -9.
nolock: true
# The default scheduler takes most of a second per job when thousands are ready.
scheduler: greedy
scheduler-subsample: 100
show-failed-logs: true
