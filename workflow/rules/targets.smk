# Rules without a command, which make every result file and every study a target.
from itertools import product


rule figure_file:
    """A figure, which `figures` or `paper_figures` draws."""
    input:
        ADNN.first_of_its_job,
    output:
        report("results/{file}", category=lambda wildcards: wildcards.file.partition("/")[0]),
    wildcard_constraints:
        file=ADNN.further_files(figures=True),
    threads: 0


rule data_file:
    """A table or a small dataset, which the rule of its input writes too."""
    input:
        ADNN.first_of_its_job,
    output:
        "results/{file}",
    wildcard_constraints:
        file=ADNN.further_files(figures=False),
    threads: 0


for subject, slash in product(ADNN.subjects(), ["", "/"]):

    rule:
        """All the files of one study: `snakemake --cores N results/STUDY`."""
        name:
            f"results/{subject}{slash}"
        input:
            ADNN.files(subject),
