# config → shards of runs → datasets → tables and figures → report.html
#
# PLAN knows what the config asks for. The first input of each job is its request, a JSON file in
# .snakemake/adnn/ with that job's part of the config. Snakemake sees a request as new only if
# the job's outputs were made from something else, or have been changed since.
#
# PLAN's methods are in src/adnn/pipeline/rules.py, and that package's docstring explains the rest.
from adnn.pipeline.rules import load_plan

PLAN = load_plan(workflow, config)
STUDIES = PLAN.names("tables")
TARGETS = PLAN.files("*")


# A job on a cluster reads this file again. This variable leads it to the plan of its own run.
envvars:
    PLAN.variable,


if not PLAN.is_module:

    onstart:
        PLAN.begin()


include: "rules/simulate.smk"
include: "rules/merge.smk"
include: "rules/search.smk"
include: "rules/present.smk"


if PLAN.names("paper_merge"):

    include: "rules/paper.smk"


include: "rules/targets.smk"
