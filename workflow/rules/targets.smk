# Rules without a command.
from itertools import product

# A target that is no file must be a rule's name, so each folder gets a rule of its own name. A
# second one has the slash that a shell's completion adds.
for folder, slash in product([*STUDIES, "paper"], ["", "/"]):
    if PLAN.files(f"{folder}/*"):

        rule:
            """All the files of one study: `snakemake --cores N results/STUDY`."""
            name:
                f"results/{folder}{slash}"
            input:
                PLAN.files(f"{folder}/*"),


rule obsolete:
    """Refuses a result that an earlier config left behind, so that no rule of yours reads it."""
    input:
        PLAN.refuse_obsolete,
    output:
        "results/{file}",
    wildcard_constraints:
        file=PLAN.obsolete_files,
