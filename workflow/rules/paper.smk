rule paper_merge:
    """One of the paper's large experiments, which is an ordinary sharded study."""
    input:
        ADNN.shards("paper_merge"),
    output:
        "results/paper/data/{dataset}.nc",
    log:
        "logs/paper_merge/{dataset}.log",
    wildcard_constraints:
        dataset=ADNN.one_of("paper_merge"),
    priority: 4
    localrule: ADNN.is_light("paper_merge")
    conda:
        ADNN.same_environment
    resources:
        **ADNN.resources("paper_merge"),
    params:
        run=ADNN.command("paper_merge"),
    message:
        "Joining shards into {output}"
    shell:
        "{params.run} >{log:q} 2>&1"


rule paper_experiments:
    """A group of small experiments, named by the first of its datasets."""
    input:
        ADNN.results("paper_experiments"),
    output:
        "results/paper/data/{dataset}.nc",
    log:
        "logs/paper_experiments/{dataset}.log",
    wildcard_constraints:
        dataset=ADNN.one_of("paper_experiments"),
    priority: 4
    localrule: ADNN.is_light("paper_experiments")
    conda:
        ADNN.same_environment
    resources:
        **ADNN.resources("paper_experiments"),
    params:
        run=ADNN.command("paper_experiments"),
    shell:
        "{params.run} >{log:q} 2>&1"


rule paper_claims:
    """A verdict on each of the paper's claims, and its Table 1."""
    input:
        ADNN.results("paper_claims", "paper/data/*.nc"),
    output:
        report("results/paper/claims.csv", category="paper"),
    log:
        "logs/paper_claims.log",
    localrule: ADNN.is_light("paper_claims")
    conda:
        ADNN.same_environment
    resources:
        **ADNN.resources("paper_claims"),
    params:
        run=ADNN.command("paper_claims"),
    shell:
        "{params.run} {input:q} >{log:q} 2>&1"


rule paper_figures:
    """The paper's figures, redrawn from the datasets."""
    input:
        ADNN.results("paper_figures", "paper/data/*.nc"),
    output:
        "results/paper/figures/captions.json",
    log:
        "logs/paper_figures.log",
    priority: 4
    localrule: ADNN.is_light("paper_figures")
    conda:
        ADNN.same_environment
    resources:
        **ADNN.resources("paper_figures"),
    params:
        run=ADNN.command("paper_figures"),
    shell:
        "{params.run} {input:q} >{log:q} 2>&1"
