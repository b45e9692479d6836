# One rule per job after the simulations: merges, tables, figures, the paper and the report.
# Inputs are ancient because a job's stamp, not the age of a file, says whether it is current.

LIGHT_SECONDS = 60  # A job estimated below this is not worth a cluster's queue.


def outputs(job):
    """A job's outputs, marked for `snakemake --report`."""
    for path in job.outputs:
        if job.stage == "figures":
            yield report(directory(path), patterns=["{name}.png"], category=job.subject)
        elif path.endswith(".png") or (path.endswith(".csv") and job.stage == "claims"):
            yield report(path, category=job.subject)
        else:
            yield path


for job in PLAN.jobs.values():
    if job.stamped:

        rule:
            name:
                job.name
            input:
                ancient(job.inputs),
            output:
                list(outputs(job)),
                job.stamp,
            log:
                f"logs/{job.name}.log",
            # Long jobs go first, so that none is left running alone at the end.
            priority: int(job.seconds)
            threads: 1
            resources:
                runtime=lambda wildcards, attempt, job=job: job.minutes(attempt),
                mem_mb=lambda wildcards, attempt, job=job: job.megabytes(attempt),
            params:
                run=RUN,
                job=job.name,
            message:
                f"{job.stage.capitalize()} for {job.subject}"
            shell:
                "{params.run} {params.job:q} >{log:q} 2>&1"

        if job.seconds < LIGHT_SECONDS:
            workflow.localrules(job.name)
