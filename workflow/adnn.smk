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
TARGETS = ancient(PLAN.targets)
RUN = f"{shlex.quote(sys.executable)} -P -m adnn.pipeline.run"


onstart:
    if workflow.is_main_process:
        launch.begin(PLAN)


include: "rules/simulate.smk"
include: "rules/stages.smk"
