rule simulate:
    """A shard: some of the runs, trajectories, schedules or chains that no other shard holds."""
    output:
        "results/_shards/{study}/{shard}.npz",
    log:
        "logs/simulate/{study}/{shard}.log",
    wildcard_constraints:
        shard=ADNN.new_shard,
    # The paper's figures take long, and would otherwise be left running alone at the end.
    priority: lambda wildcards: 4 if wildcards.study == "paper" else 3
    conda:
        ADNN.same_environment
    threads: lambda wildcards: ADNN.task("simulate", wildcards).threads
    resources:
        **ADNN.resources("simulate"),
    params:
        run=ADNN.command("simulate"),
    message:
        "Simulating a shard of {wildcards.study}"
    shell:
        "{params.run} >{log:q} 2>&1"
