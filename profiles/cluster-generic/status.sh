#!/bin/sh
# status.sh SCHEDULER JOB prints running, success or failed. It needs no accounting: a job leaves
# its exit code in a marker, and one that has left the queue without a marker was killed.
scheduler=$1 job=$2
marker=.snakemake/ended/${job%%.*}

in_queue() {
    case $scheduler in
    pbs) qstat "$job" ;;
    sge) qstat | awk -v job="$job" '$1 == job && $5 !~ /E/ { found = 1 } END { exit !found }' ;;
    lsf) bjobs -noheader -o stat "$job" | grep -E 'PEND|PROV|RUN|SUSP|WAIT' ;;
    slurm) squeue -h -j "$job" | grep . ;;
    *) exit 2 ;;
    esac >/dev/null 2>&1
}

# The waits allow for a scheduler that does not answer, and for a slow shared file system.
for wait in 0 2 8 20; do
    sleep $wait
    if [ -s "$marker" ]; then
        if [ "$(cat "$marker")" = 0 ]; then echo success; else echo failed; fi
        rm "$marker"
        exit
    fi
    if in_queue; then
        echo running
        exit
    fi
done
echo failed
