# Where a network of two populations turns chaotic. docs/gallery.md has the results.
#   uv run snakemake --directory examples/populations --cores 2
studies:
  onset:
    variant: models.py:Balanced
    neurons: 400 # the excitatory ones
    inhibitory: [50, 100, 200]
    g: {start: 0.2, stop: 1.1, step: 0.04}
    trials: 6
    transient: 500
    steps: 1000
    figures:
      - {name: onset, curve: lyapunov, x: g, by: inhibitory}
