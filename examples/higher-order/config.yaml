# The measurements in docs/higher-order.md.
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

  # How near can networks with ordinary synapses come? Only ratios matter, so alpha stays at 10.
  ideal-m-1: &ideal-m
    stored: table1
    variant: ideal-m-adnn
    seed: 1
    stimuli: [p1, random, rest]
    noise: [0, 0.15, 0.33]
    transient: 1000
    steps: 500
    trials: 24
    search: &search
      ranges: &ranges
        epsilon: [0.01, 8]
        a: [-8, 10]
        k_r: [0, 0.99]
        k_f: [-0.9, 0.95]
        gain: [0.3, 300]
        weight_scale: [0.003, 10]
      log: [epsilon, gain, weight_scale]
      maximise: ideal
      budget: 2400
      fresh_trials: 100
  ideal-m-2: {<<: *ideal-m, seed: 2}
  ideal-m-3: {<<: *ideal-m, seed: 3}

  # With `spread` no two neurons are alike, so a run costs more.
  adnn-1: &adnn
    <<: *ideal-m
    variant: adnn
    trials: 12
    search:
      <<: *search
      ranges: {<<: *ranges, spread: [0, 3]}
      budget: 1200
  adnn-2: {<<: *adnn, seed: 2}
  adnn-3: {<<: *adnn, seed: 3}

  through-weights-1: &through-weights {<<: *adnn, cue_input: weights}
  through-weights-2: {<<: *through-weights, seed: 2}
  through-weights-3: {<<: *through-weights, seed: 3}

  # At full length: a given point, and then the best point of each seed above.
  ideal-m: &judged
    stored: table1
    variant: ideal-m-adnn
    seed: 2027
    stimuli: [p1, random, rest]
    noise: [0, 0.15, 0.33]
    trials: 500
    points:
      - {epsilon: 2.28, a: 4.01, k_r: 0.279, k_f: -0.49, gain: 10.1, weight_scale: 1.54}
      - {epsilon: 0.8551512, a: 0.04684229, k_r: 0.4208268, k_f: 0.7783839, gain: 3.108591, weight_scale: 3.716126}
      - {epsilon: 2.198016, a: 2.339211, k_r: 0.6979405, k_f: 0.8152148, gain: 2.248154, weight_scale: 5.742137}
      - {epsilon: 0.9981833, a: 1.396339, k_r: 0.99, k_f: -0.118534, gain: 2.40218, weight_scale: 2.9411}
  adnn:
    <<: *judged
    variant: adnn
    points:
      - {epsilon: 0.482, a: -1.44, k_r: 0.562, k_f: 0.722, gain: 3.53, weight_scale: 0.741, spread: 1.61}
      - {epsilon: 0.1588342, a: 0.09622344, k_r: 0.6757746, k_f: 0.7124168, gain: 2.300819, weight_scale: 1.046196, spread: 2.388872}
      - {epsilon: 0.2001932, a: 0.9025259, k_r: 0.7172618, k_f: 0.6304279, gain: 3.548967, weight_scale: 1.206293, spread: 2.871979}
      - {epsilon: 0.2631783, a: 7.821041, k_r: 0.649377, k_f: 0.8277454, gain: 2.346934, weight_scale: 0.516186, spread: 2.606914}
  through-weights:
    <<: *judged
    variant: adnn
    cue_input: weights
    points:
      - {epsilon: 0.365, a: 5.05, k_r: 0.752, k_f: 0.424, gain: 85.3, weight_scale: 0.175, spread: 1.84}
      - {epsilon: 0.02640609, a: -0.4224212, k_r: 0.8891015, k_f: -0.3114236, gain: 101.1537, weight_scale: 0.03310923, spread: 2.408432}
      - {epsilon: 0.1185997, a: 2.789943, k_r: 0.4819915, k_f: 0.908535, gain: 81.67278, weight_scale: 0.02038511, spread: 2.068435}
      - {epsilon: 0.2798128, a: 6.075813, k_r: 0.6717572, k_f: -0.07350017, gain: 72.42593, weight_scale: 0.09123371, spread: 0.9255732}
