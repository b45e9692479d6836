#!/bin/sh
# Submit with bsub, and print the job's id alone. A pipe would hide a refusal from Snakemake.
answer=$(bsub "$@") || exit
echo "$answer" | sed -n 's/^Job <\([0-9]*\)>.*/\1/p' | grep .
