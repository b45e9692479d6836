# config → shards of runs → datasets → tables and figures → report.html
#
# ADNN knows what the config asks for, and which files in results/ were made from anything else.
from adnn.pipeline.rules import connect

ADNN = connect(workflow, config)
STUDIES = ADNN.names("merge")
TARGETS = ADNN.files()


include: "rules/simulate.smk"
include: "rules/aggregate.smk"
include: "rules/present.smk"


if ADNN.names("paper_merge"):

    include: "rules/paper.smk"


include: "rules/targets.smk"
