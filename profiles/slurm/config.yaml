# snakemake --profile profiles/slurm        (needs the `cluster` extra; see docs/cluster.md)
executor: slurm
jobs: 100
local-cores: 2
retries: 2 # Each retry asks for more time and memory.
latency-wait: 60
# All but Snakemake's cache of sources, which lies in a home folder that nodes may lack.
shared-fs-usage: [persistence, input-output, software-deployment, sources, storage-local-copies]

# Fill in what your site requires.
# default-resources:
#   slurm_partition: short
#   slurm_account: my-project

# Where Slurm keeps no accounts (sacct fails). MinJobAge must then be 120 or more.
# slurm-status-command: squeue
# slurm-no-account: true
