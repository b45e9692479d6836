"""The workflow, apart from Snakemake: what to build, what is built, and how to build it."""
