# The measurements in docs/hidden-layer.md.
#   uv run snakemake --directory examples/hidden-layer --cores 2
# Seed 2028 played no part in choosing any parameter.
studies:
  # Chaotic runs are dear, so untrained cues and rest are not repeated at every noise level.
  stored: &stored
    stored: table1
    variant: models.py:HiddenLayer
    seed: 2028
    stimuli: [stored]
    noise: [0, 0.15, 0.33, 0.34, 0.35, 0.36, 0.38, 1]
    trials: 500
  unknown: &unknown
    <<: *stored
    stimuli: [random, rest]
    noise: 0
    trials: 2000

  # Cues that follow one another, with no reset.
  switching:
    <<: *unknown
    stimuli: [stored, random, rest]
    trials: 1000
    transient: 200
    steps: 200
    schedule:
      - {cue: p1}
      - {cue: p2, noise: 0.15}
      - {cue: p3, noise: 0.33}
      - {cue: random}
      - {cue: p4}
      - {cue: rest}
