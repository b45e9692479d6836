"""The files that `paper: true` builds."""

from adnn.patterns.sources import BUILT_IN, DRAWN

SETS = (*BUILT_IN, *DRAWN)
PER_SET = (
    *("recognition", "first_steps", "resting", "global_neuron"),
    *("m_adnn", "adnn_rest", "adnn_k_r", "adnn_spectrum", "memory"),
)
_NEURONS = (
    *("sigmoid", "nagumo_sato", "bifurcations", "fixed_point"),
    *("neuron_exponents", "neuron_orbits", "two_state"),
)

# Each job's datasets, and roughly its seconds.
EXPERIMENTS = {
    "neurons": (_NEURONS, 10.0),
    "examples": (("patterns", "orbits", "phases", "refractory_exponents"), 10.0),
    **{
        name: (tuple(f"{kind}_{name}" for kind in PER_SET), 70.0 if name in DRAWN else 10.0)
        for name in SETS
    },
}
ON_BITMAPS = ("examples", *BUILT_IN)

ANIMATION = "frames.gif"
_FIGURES = (*(f"fig{number:02}" for number in range(1, 18)), "rates", "global_neuron")
FIGURE_FILES = (
    *(f"{name}.{extension}" for name in _FIGURES for extension in ("png", "pdf")),
    *(ANIMATION, "captions.json"),
)
