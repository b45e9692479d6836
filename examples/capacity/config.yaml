# Capacity against the number and size of the patterns; docs/patterns.md has the results.
#   uv run snakemake --directory examples/capacity --cores 2
studies:
  capacity:
    stored:
      random: [2, 4, 8, 14, 20, 28, 40, 55, 70, 85, 100, 120, 140, 160, 190, 220, 260]
      shape: [[10, 10], [20, 20], [32, 32]]
    stimuli: [p1] # The patterns of a drawn set are all alike, so one stands for them.
    noise: 0.05
    variant: [ideal-m-adnn, gated-adnn, higher-order-adnn]
    trials: 40
    transient: 500
    steps: 300
