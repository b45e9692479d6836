# Models in continuous time. docs/gallery.md has the results.
#   uv run snakemake --directory examples/flows --cores 2
studies:
  lorenz:
    variant: models.py:Lorenz
    dt: 0.01
    duration: 10000
    transient_time: 100
    exponents: all
    trials: 16

  lorenz-finer:
    variant: models.py:Lorenz
    dt: 0.005
    duration: 10000
    transient_time: 100
    exponents: all
    trials: 16

  bursts:
    variant: models.py:HindmarshRose
    current: {start: 1.5, stop: 3.5, num: 400}
    duration: 5000
    bifurcation: {along: current, at: spike, observe: interval}

  spikes:
    variant: models.py:HindmarshRose
    current: {start: 1.2, stop: 3.6, num: 61}
    r: {start: 0.003, stop: 0.02, num: 52}
    dt: 0.04
    duration: 4000
    figures:
      - {name: spikes, map: spike_per_cycle, x: current, y: r}

  circuit:
    variant: models.py:Hopfield
    w: {start: 1.8, stop: 2.1, num: 600}
    duration: 3000
    bifurcation: w

  basins:
    variant: models.py:Hopfield
    initial:
      x: {start: -2, stop: 2, num: 100}
      y: {start: -2, stop: 2, num: 100}
    duration: 600
    transient_time: 1500
    measures: attractor

  # Each trial draws its own weights, and keeps them at every gain.
  onset:
    variant: models.py:RateNetwork
    neurons: [32, 128, 512]
    g: {start: 0.8, stop: 2.3, step: 0.1}
    trials: 8
    duration: 1000
    figures:
      - {name: onset, curve: chaotic, x: g, by: neurons}
