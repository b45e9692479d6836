# The analyses of M. Adachi and K. Aihara, "Associative dynamics in a chaotic neural network",
# Neural Networks 10 (1997), on their four patterns. We do not have their numbers, and claim no match.
#
#     uv run snakemake --directory examples/adachi-1997 --cores 2
studies:
  # Retrieval frequencies and the transition table of the network at rest.
  wandering: &wandering
    stored: adachi
    variant: adnn
    stimuli: [rest]
    start: random # From zero, all neurons would stay alike.
    trials: 200
    transient: 1000
    steps: 4000
    measures: [transitions, energy]

  # The quasi-energy in time, beside the output and its distance to each pattern.
  orbit:
    <<: *wandering
    start: p1
    trials: 1
    transient: 0
    steps: 500
    trajectories: true

  # The Lyapunov spectrum and the dimension along k_r.
  spectrum:
    stored: adachi
    variant: adnn
    stimuli: [rest]
    start: random
    k_r: {start: 0.8, stop: 0.99, step: 0.005}
    exponents: 110 # of 200. The dimension needs enough of them to sum to less than 0.
    transient: 2000
    figures:
      - {name: leading, spectrum: true, x: k_r, at: {exponent: {start: 0, stop: 9}}}

  # The response to a stimulus, by its strength.
  stimulus:
    stored: adachi
    variant: adnn
    stimuli: [stored]
    start: random
    trials: 10
    gain: {start: 0, stop: 10, step: 0.25}
    transient: 1000
    steps: 4000
    measures: [first_hit]
    figures:
      - {name: response, curve: hits, x: gain, by: pattern, at: {stimulus: [p1, p2, p3, p4]}}

  # The same in time: a stimulus comes and goes.
  pulses:
    stored: adachi
    variant: adnn
    stimuli: [p1, p4, rest]
    start: random
    trials: 20
    schedule: [{cue: rest}, {cue: p1}, {cue: rest}, {cue: p4}, {cue: rest}]
