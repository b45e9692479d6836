# How learning changes a random network's chaos. docs/gallery.md has the results.
#   uv run snakemake --directory examples/plasticity --cores 2
studies:
  plane:
    variant: models.py:Plastic
    neurons: 64
    g: {start: 0.5, stop: 3, step: 0.125}
    rate: {start: -0.4, stop: 0.4, step: 0.04}
    trials: 4
    transient: 1000
    steps: 1000
