#!/bin/sh
# properties = {properties}
# Snakemake fills in the command, which first enters the study folder. status.sh reads the marker.
set -- $SLURM_JOB_ID $LSB_JOBID $PBS_JOBID $JOB_ID
id=$(echo "$1" | cut -d. -f1)
trap 'code=$?; mkdir -p .snakemake/ended && echo $code >".snakemake/ended/$id"' EXIT
trap 'exit 143' TERM INT
{exec_job}
