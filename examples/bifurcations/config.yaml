# The sweeps over which the Snakefile's own rule draws cycles and their bifurcations.
#   uv run snakemake --snakefile examples/bifurcations/Snakefile \
#       --directory examples/bifurcations --cores 2
studies:
  logistic:
    variant: models.py:Logistic
    r: {start: 2.9, stop: 3.6, step: 0.001}
    bifurcation: r

  henon:
    variant: models.py:Henon
    a: {start: -0.4, stop: 1.4, num: 300}
    b: {start: 0, stop: 0.5, num: 150}

  neuron:
    variant: models.py:Neuron
    a: {start: -0.1, stop: 1.1, num: 240}
    epsilon: {start: 0.005, stop: 0.2, num: 150}

  two-neurons:
    variant: models.py:TwoNeurons
    bias: {start: -8, stop: 12, num: 200}
    self_weight: {start: -16, stop: 0, num: 160}
