from adnn.pipeline.files import SHARDS
from adnn.pipeline.plan import shard_job


def shard(wildcards):
    return PLAN.jobs[shard_job(wildcards.folder, wildcards.shard)]


rule simulate:
    output:
        SHARDS / "{folder}" / "{shard}.npz",
    log:
        "logs/simulate/{folder}/{shard}.log",
    threads: lambda wildcards: shard(wildcards).threads
    resources:
        runtime=lambda wildcards, attempt: shard(wildcards).minutes(attempt),
        mem_mb=lambda wildcards, attempt: shard(wildcards).megabytes(attempt),
    params:
        run=RUN,
        job=lambda wildcards: shard(wildcards).name,
        study=lambda wildcards: shard(wildcards).subject,
    message:
        "Simulating a shard of {params.study}; progress is in {log}"
    shell:
        "{params.run} {params.job:q} {threads} >{log:q} 2>&1"
