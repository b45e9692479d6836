# The measurements in docs/higher-order.md.
#   uv run --extra digits python examples/digits/prepare.py
#   uv run snakemake --directory examples/higher-order --cores 2
# Seed 2027 played no part in choosing any parameter.
studies:
  # Chaotic runs are dear, so untrained cues and rest are not repeated at every noise level.
  stored: &stored
    stored: table1
    variant: higher-order-adnn
    seed: 2027
    stimuli: [stored]
    noise: [0, 0.15, 0.33, 0.36, 0.38, 1]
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

  order: &short
    <<: *stored
    stimuli: [p1, random, rest]
    noise: [0, 0.15, 0.33]
    transient: 1000
    steps: 1000
    order: [1, 2, 3, 4, 5, 6, 7]

  recurrence:
    <<: *short
    order: 5
    weight_scale: [0, 0.2, 1]

  crowded:
    <<: *short
    stored: {random: 20, shape: [10, 10]}
    order: [5, 9]

  large: &large
    <<: *short
    stored: {random: 100, shape: [32, 32]}
    stimuli: [p1]
    order: 5
    trials: 200
  large-unknown:
    <<: *large
    stimuli: [random, rest]
    noise: 0

  # The prototypes, cues and untrained digits of examples/digits.
  digits:
    stored:
      <<: &digits {file: ../digits/patterns/digits.npz, labels: digit, threshold: 7.5}
      take: {stop: 519}
      only: [0, 1, 2, 3, 4]
      average: true
    cues: {<<: *digits, take: {start: 720}, only: [0, 1, 2, 3, 4]}
    untrained: {<<: *digits, take: {start: 720}, only: [5, 6, 7, 8, 9]}
    stimuli: [cue, untrained]
    variant: higher-order-adnn
    seed: 2027
    tolerance: 0.15625 # 10 of the 64 pixels
    order: [5, 15]
    transient: 1000
    steps: 1000

  # The best points that search.py found for networks with ordinary synapses.
  papers-network: &searched
    stored: table1
    seed: 2027
    stimuli: [p1, random, rest]
    noise: [0, 0.15, 0.33]
    trials: 500
    variant: ideal-m-adnn
    epsilon: 2.28
    a: 4.01
    k_r: 0.279
    k_f: -0.49
    gain: 10.1
    weight_scale: 1.54
  own-states:
    <<: *searched
    variant: adnn
    epsilon: 0.482
    a: -1.44
    k_r: 0.562
    k_f: 0.722
    gain: 3.53
    weight_scale: 0.741
    spread: 1.61
  cue-through-weights:
    <<: *searched
    variant: adnn
    cue_input: weights
    epsilon: 0.365
    a: 5.05
    k_r: 0.752
    k_f: 0.424
    gain: 85.3
    weight_scale: 0.175
    spread: 1.84
