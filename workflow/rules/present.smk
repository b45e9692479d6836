# Which tables and figures a study has depends on its config, so each rule here names the one
# file that is always there. targets.smk names the others.


rule tables:
    """Recognition rates, and the study's other CSV tables."""
    input:
        ADNN.results("tables", "{study}/runs.nc", "{study}/switching.nc"),
    output:
        "results/{study}/recognition.csv",
    log:
        "logs/tables/{study}.log",
    wildcard_constraints:
        study=ADNN.one_of("tables"),
    localrule: ADNN.is_light("tables")
    conda:
        ADNN.same_environment
    resources:
        **ADNN.resources("tables"),
    params:
        run=ADNN.command("tables"),
    shell:
        "{params.run} {input:q} >{log:q} 2>&1"


rule figures:
    """The study's figures as PNG and PDF, with their captions."""
    input:
        ADNN.results("figures", "{study}/*.nc"),
    output:
        "results/{study}/figures/captions.json",
    log:
        "logs/figures/{study}.log",
    wildcard_constraints:
        study=ADNN.one_of("figures"),
    priority: 1
    localrule: ADNN.is_light("figures")
    conda:
        ADNN.same_environment
    resources:
        **ADNN.resources("figures"),
    params:
        run=ADNN.command("figures"),
    shell:
        "{params.run} {input:q} >{log:q} 2>&1"


rule report:
    """One self-contained page about every study in the config, and the paper."""
    input:
        ADNN.results("report", "*.nc", "*/recognition.csv", "paper/claims.csv", "*/captions.json"),
    output:
        "results/report.html",
    log:
        "logs/report.log",
    localrule: ADNN.is_light("report")
    conda:
        ADNN.same_environment
    resources:
        **ADNN.resources("report"),
    params:
        run=ADNN.command("report"),
    shell:
        "{params.run} {input:q} >{log:q} 2>&1"
