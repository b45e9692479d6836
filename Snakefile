# adnn.pipeline works out the jobs and what each depends on; the rules hand them to Snakemake.
import shlex
import sys

from adnn.pipeline import launch

PLAN = launch.plan_workflow(
    workflow.overwrite_configfiles,
    workflow.config_settings.config,
    cores=workflow.resource_settings.cores,
    main=workflow.is_main_process,
)
RUN = f"{shlex.quote(sys.executable)} -P -m adnn.pipeline.run"


onstart:
    if workflow.is_main_process:
        launch.begin(PLAN)


rule all:
    default_target: True
    input:
        ancient(PLAN.targets),
    localrule: True


include: "workflow/rules/simulate.smk"
include: "workflow/rules/stages.smk"
