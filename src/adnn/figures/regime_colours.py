"""Each regime's colour in the figures and the report, which can so do without matplotlib."""

REGIME_COLOURS = {
    "equilibrium": "#332288",
    "periodic": "#0173b2",
    "quasiperiodic": "#225522",  # Dark, so that no colour blindness confuses it with the red.
    "stable": "#8fd0c5",
    "undecided": "#e3d26f",
    "unstable": "#cc78bc",
    "chaotic": "#d55e00",
    "diverged": "#222222",
}
