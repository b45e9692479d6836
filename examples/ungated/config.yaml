# How good can a network without a gate be? docs/ungated.md has the results.
#   uv run snakemake --directory examples/ungated --cores 2
# Each grid lies around the point that search.py found. best.csv ranks the grid on half of the
# trials and reports the other half; the search saw neither.
studies:
  papers-network: &common
    stored: table1
    noise: [0, 0.15, 0.33]
    stimuli: [p1, random, rest]
    trials: 1000
    seed: 2026
    variant: ideal-m-adnn
    epsilon: [2.06, 2.17, 2.28]
    a: 4.01
    k_r: 0.279
    k_f: -0.49
    gain: [8.24, 9.16, 10.1]
    weight_scale: 1.54

  own-states:
    <<: *common
    variant: adnn
    epsilon: 0.482
    a: -1.44
    k_r: 0.562
    k_f: 0.722
    gain: [2.89, 3.21, 3.53]
    weight_scale: 0.741
    spread: 1.61

  cue-through-weights:
    <<: *common
    variant: adnn
    cue_input: weights
    epsilon: 0.365
    a: 5.05
    k_r: 0.752
    k_f: 0.424
    gain: [80.8, 85.3, 89.8, 94.3, 98.8]
    weight_scale: 0.175
    spread: 1.84
