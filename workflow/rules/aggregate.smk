rule merge:
    """Every run's measures, with the labels that follow from them. It simulates nothing."""
    input:
        ADNN.shards("merge"),
    output:
        "results/{study}/runs.nc",
    log:
        "logs/merge/{study}.log",
    wildcard_constraints:
        study=ADNN.one_of("merge"),
    priority: 2
    localrule: ADNN.is_light("merge")
    conda:
        ADNN.same_environment
    resources:
        **ADNN.resources("merge"),
    params:
        run=ADNN.command("merge"),
    message:
        "Joining shards into {output}"
    shell:
        "{params.run} >{log:q} 2>&1"


rule trajectories:
    """Every measured state, for a study with `trajectories: true`."""
    input:
        ADNN.shards("trajectories"),
    output:
        "results/{study}/trajectories.nc",
    log:
        "logs/trajectories/{study}.log",
    wildcard_constraints:
        study=ADNN.one_of("trajectories"),
    priority: 2
    localrule: ADNN.is_light("trajectories")
    conda:
        ADNN.same_environment
    resources:
        **ADNN.resources("trajectories"),
    params:
        run=ADNN.command("trajectories"),
    message:
        "Joining shards into {output}"
    shell:
        "{params.run} >{log:q} 2>&1"


rule bifurcation:
    """The points of a bifurcation diagram, for a study with `bifurcation:`."""
    input:
        ADNN.shards("bifurcation"),
    output:
        "results/{study}/bifurcation.nc",
    log:
        "logs/bifurcation/{study}.log",
    wildcard_constraints:
        study=ADNN.one_of("bifurcation"),
    priority: 2
    localrule: ADNN.is_light("bifurcation")
    conda:
        ADNN.same_environment
    resources:
        **ADNN.resources("bifurcation"),
    params:
        run=ADNN.command("bifurcation"),
    message:
        "Joining shards into {output}"
    shell:
        "{params.run} >{log:q} 2>&1"


rule switching:
    """The response to cues that follow one another, for a study with `schedule:`."""
    input:
        ADNN.shards("switching"),
    output:
        "results/{study}/switching.nc",
    log:
        "logs/switching/{study}.log",
    wildcard_constraints:
        study=ADNN.one_of("switching"),
    priority: 2
    localrule: ADNN.is_light("switching")
    conda:
        ADNN.same_environment
    resources:
        **ADNN.resources("switching"),
    params:
        run=ADNN.command("switching"),
    message:
        "Joining shards into {output}"
    shell:
        "{params.run} >{log:q} 2>&1"
