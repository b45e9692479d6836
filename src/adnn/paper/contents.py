"""What `paper: true` builds, and what the report says about it. Its imports are light."""

from adnn.api.config import PaperConfig
from adnn.base.paths import shareable
from adnn.inputs.patterns.sources import DRAWN
from adnn.paper.bitmaps import CUES, cue_note, load_bitmaps
from adnn.paper.designs import Keys, design

PUBLISHED = "adachi"
SETS = (PUBLISHED, *DRAWN)  # Every network claim is judged on these.

# Each dataset's experiment and set. The large ones are sharded and merged like any study. The
# others take about as long as starting those two jobs would, so they share a job.
_KINDS = (
    *("recognition", "first_steps", "resting", "global_neuron", "global_neuron_noisy", "m_adnn"),
    *("adnn_rest", "adnn_k_r", "adnn_spectrum", "memory", "occlusion"),
)
_SUBJECTS = {f"{kind}_{name}": (kind, name) for kind in _KINDS for name in SETS}
_SUBJECTS["global_neuron_numerals"] = ("global_neuron", "numerals")
_LARGE = [f"{kind}_{name}" for kind in ("recognition", "adnn_rest", "occlusion") for name in SETS]
STUDIES = {name: _SUBJECTS[name] for name in (*_LARGE, f"global_neuron_noisy_{PUBLISHED}")}
_SMALL = {name: subject for name, subject in _SUBJECTS.items() if name not in STUDIES}
SWEEPS = {
    "families": {name: subject for name, subject in _SMALL.items() if subject[1] in DRAWN},
    "bitmaps": {name: subject for name, subject in _SMALL.items() if subject[1] not in DRAWN},
}
_NEURONS = (
    *("sigmoid", "nagumo_sato", "bifurcations", "fixed_point"),
    *("neuron_exponents", "neuron_orbits", "two_state"),
)
_EXAMPLES = ("patterns", "orbits", "phases", "named_cues", "refractory_exponents", "occluded_rows")

# Each small job's datasets, and roughly its seconds.
EXPERIMENTS = {
    "neurons": (_NEURONS, 5.0),
    "examples": (_EXAMPLES, 5.0),
    "families": (tuple(SWEEPS["families"]), 20.0),
    "bitmaps": (tuple(SWEEPS["bitmaps"]), 10.0),
}
ON_BITMAPS = ("examples", "bitmaps")
DATASETS = (*STUDIES, *(name for names, _ in EXPERIMENTS.values() for name in names))

TABLE_FILES = ("claims.csv", "table1.csv")
ANIMATION, FILM = "frames.gif", "frames.json"
_OURS = ("rates", "global_neuron", "exponents", "forerunners", "occlusion")
FIGURE_TITLES = {
    **{name: f"Figure {letter}" for name, letter in zip(_OURS, "ABCDE", strict=True)},
    **{f"fig{number:02}": f"Figure {number}" for number in range(1, 18)},
}
FIGURE_FILES = (
    *(f"{name}.{extension}" for name in FIGURE_TITLES for extension in ("png", "pdf")),
    *(ANIMATION, FILM, "captions.json"),
)

USUALLY, RARELY = 0.9, 0.1
RULES = {
    "general": (
        f"A claim about networks in general. It holds if the 95% interval of its rate lies above "
        f"{USUALLY:.0%} on the published set and in both families, and fails if it lies below "
        f"{RARELY:.0%} in all three. Otherwise it holds in some cases. Where nothing is drawn, the "
        "rate is exact and stands for its interval. Rates from other starts or cues, which some "
        "claims give second, count too."
    ),
    "example": (
        "A report of particular runs on the paper's own patterns. It holds if those runs here all "
        "show it, and fails if none does. The families only show how typical it is."
    ),
    "capability": (
        "A claim that something can happen. It holds if it is general, holds in some cases if any "
        "run here shows it, and fails if none does."
    ),
    "comparison": (
        "It holds if the 95% interval of the share of wins among all runs lies above one half in "
        "all three sets. It holds in some cases if wins clearly outnumber losses in any of them."
    ),
    "trend": (
        "It fails unless the rate falls from each level to the next, with no overlap of intervals, "
        f"and ends below {RARELY:.0%}, in all three sets. It holds if most of that fall also lies "
        "where the paper puts it, and otherwise holds in some cases."
    ),
    "direct": "One computation, which either meets the stated test (holds) or does not (fails).",
}


def studies(config: PaperConfig) -> dict[str, Keys]:
    """The keys of the large experiments, by the name of their dataset."""
    bitmaps = load_bitmaps(config)
    return {name: design(*subject, bitmaps) for name, subject in STUDIES.items()}


def facts(config: PaperConfig) -> dict[str, str]:
    """The patterns and fixed parameters behind every verdict and figure, unless it names others."""
    bitmaps = load_bitmaps(config)
    main, hub = bitmaps[PUBLISHED], config.global_neuron
    given = [
        f"{key}: {shareable(path)}"
        for key, path in config
        if path != key and key != "global_neuron"
    ]
    return {
        "Patterns": " ".join([main["origin"], bitmaps["numerals"]["origin"], *given]),
        "Cues": (
            "Verdicts rest on the stored patterns and on seeded, unselected cues, never on P5 or "
            f"P6. {cue_note(main['drawn'], *CUES)}"
        ).strip(),
        "Families": (
            "table1 and table1-bitmaps draw a new set of four patterns in each trial, with the "
            "inner products of the paper's Table 1 and shuffled pixels."
        ),
        "Parameters": (
            "N = 100, p = 4, k_f = 0.2, k_r = 0.9 and α = 10. The AdNN and the Ideal-M-AdNN have "
            "ε = 0.015, a = 2, gain 6 and Hebbian weights; the M-AdNN has ε = 0.00015, a = 0, "
            "gain 1 and unipolar weights."
        ),
        "Global neuron": (
            f"{hub}, counted from 0 (number {hub + 1} in the paper's counting), for the "
            "Ideal-M-AdNN on bitmaps. The M-AdNN and the families use the last, 99, as studies do "
            "by default."
        ),
        "Runs": "From the zero start, 2,000 steps measured after 5,000, with seed 0.",
    }
