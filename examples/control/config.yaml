# A chaotic AdNN calmed by delayed feedback. docs/own-model.md walks through it.
#   uv run snakemake --directory examples/control --cores 2
studies:
  control:
    stored: adachi
    variant: models.py:Controlled # in results it is named Controlled
    stimuli: [rest]
    start: random
    epsilon: 0.1 # with this and a, the AdNN is chaotic
    a: 1.5
    k_c: {start: -4, stop: 10, step: 0.2}
    lag: {start: 1, stop: 16, step: 1}
    figures:
      - {name: control, map: lyapunov, x: k_c, y: lag}
