# Handwritten digits; docs/digits.md has the results.
#   uv run --extra digits python examples/digits/prepare.py
#   uv run snakemake --directory examples/digits --cores 2
studies:
  digits:
    stored: patterns/stored # prototypes of 0 to 4
    cues:
      0: patterns/cues/0
      1: patterns/cues/1
      2: patterns/cues/2
      3: patterns/cues/3
      4: patterns/cues/4
    untrained: patterns/untrained # 5 to 9
    stimuli: [cue, untrained]
    variant: [ideal-m-adnn, gated-adnn]
    weights: [hebbian, projection]
    # Other digits are far nearer than random pixels are, so the default tolerance is too wide.
    tolerance: [0.09375, 0.125, 0.15625, 0.1875] # 6, 8, 10 and 12 of the 64 pixels
