# The measurements in docs/gated.md:  uv run snakemake --directory examples/gated --cores 2
# Seed 2026 played no part in choosing the variant's defaults.
studies:
  table1:
    stored: table1
    variant: [adnn, m-adnn, ideal-m-adnn, gated-adnn]
    noise: [0, 0.15, 0.25, 0.3, 0.33]
    trials: 1000
    seed: 2026

  random-100: &random
    stored: {random: 10, shape: [10, 10]}
    variant: gated-adnn
    stimuli: [p1, random, rest]
    noise: [0, 0.15, 0.25, 0.3, 0.33]
    trials: 1000
    seed: 2026

  # Chaotic runs of 1,024 neurons are dear, so they are not repeated at every noise level.
  random-1024:
    <<: *random
    stored: &large {random: 100, shape: [32, 32]}
    stimuli: [p1]
    trials: 500
  random-1024-unknown:
    <<: *random
    stored: *large
    stimuli: [random, rest]
    noise: 0
    trials: 500

  # Every parameter 5% down and up, in all combinations.
  five-percent:
    stored: table1
    variant: gated-adnn
    stimuli: [p1, random, rest]
    noise: 0.3
    epsilon: [0.0095, 0.01, 0.0105]
    a: [0.152, 0.16, 0.168]
    alpha: [0.95, 1, 1.05]
    k_r: [0.665, 0.7, 0.735]
    k_f: [0.19, 0.2, 0.21]
    spread: [0.095, 0.1, 0.105]
    strength: [3.8, 4, 4.2]
    trials: 3
    seed: 2026

  map:
    stored: table1
    variant: gated-adnn
    stimuli: [p1, random, rest]
    noise: 0.3
    a: {start: 0, stop: 0.6, step: 0.02}
    k_r: {start: 0.3, stop: 0.96, step: 0.02}
    trials: 2
    seed: 2026

  # The locked state exists from strength 1.
  strength:
    stored: table1
    variant: gated-adnn
    stimuli: [p1]
    lock: [oscillating, steady]
    strength: {start: 0.8, stop: 2, step: 0.05}
    trials: 100
    seed: 2026

  switching:
    stored: table1
    variant: [ideal-m-adnn, gated-adnn]
    stimuli: [p1, p4, random, rest]
    trials: 1000
    seed: 2026
    schedule:
      - {cue: rest}
      - {cue: p4, noise: 0.3}
      - {cue: rest}
      - {cue: random}
      - {cue: p1}
