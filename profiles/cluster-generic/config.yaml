# snakemake --profile profiles/cluster-generic    (needs the `cluster` extra; see docs/cluster.md)
executor: cluster-generic
jobs: 100
local-cores: 2
retries: 2 # Each retry asks for more time and memory.
latency-wait: 60
config:
  - shard_seconds=600

# Keep the pair for your scheduler, and add your queue and project. `runtime` is in minutes.

# PBS Pro and OpenPBS
cluster-generic-submit-cmd: >-
  qsub -V -j oe -o logs/ -l select=1:ncpus={threads}:mem={resources.mem_mb}mb
  -l walltime=$(({resources.runtime} * 60))
cluster-generic-cancel-cmd: qdel

# SGE
# cluster-generic-submit-cmd: >-
#   qsub -terse -V -cwd -j y -o logs/ -l h_vmem={resources.mem_mb}M,h_rt=$(({resources.runtime} * 60))
# cluster-generic-cancel-cmd: qdel

# LSF
# cluster-generic-submit-cmd: >-
#   sh -c 'bsub -o logs/%J.out -n {threads} -M {resources.mem_mb}MB -W {resources.runtime} "$0"
#   | sed -E "s/^Job <([0-9]+)>.*/\1/"'
# cluster-generic-cancel-cmd: bkill
