# Handwritten digits; docs/digits.md has the results.
#   uv run --extra digits python examples/digits/prepare.py
#   uv run snakemake --directory examples/digits --cores 2
studies:
  digits: &study
    stored: # a prototype of each of 0 to 4
      <<: &digits
        file: patterns/digits.npz
        labels: digit
        threshold: 7.5 # at least half inked, of 16
      take: { stop: 519 }
      only: [0, 1, 2, 3, 4]
      average: true
    # The labels repeat every 130 images or so, which suggests one form per writer. A longer gap
    # than that parts the prototypes from the cues.
    cues: { <<: *digits, take: { start: 720 }, only: [0, 1, 2, 3, 4] }
    untrained: { <<: *digits, take: { start: 720 }, only: [5, 6, 7, 8, 9] }
    stimuli: [cue, untrained]
    variant: [ideal-m-adnn, gated-adnn]
    weights: [hebbian, projection]
    # Other digits are far nearer than random pixels are, so the default tolerance is too wide.
    tolerance: [0.09375, 0.125, 0.15625, 0.1875] # 6, 8, 10 and 12 of the 64 pixels

  # The same images, for docs/higher-order.md.
  higher-order:
    <<: *study
    variant: higher-order-adnn
    weights: hebbian
    tolerance: 0.15625
    order: [5, 15]
    seed: 2027
    transient: 1000
    steps: 1000
