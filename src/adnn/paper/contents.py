"""What `paper: true` builds, and what the report says about it. Its imports are light."""

from collections.abc import Sequence

from adnn.api.config import PaperConfig
from adnn.base.paths import shareable
from adnn.inputs.patterns.sources import DRAWN
from adnn.paper.bitmaps import CUES, cue_note, load_bitmaps
from adnn.paper.designs import Keys, design

PUBLISHED = "adachi"
SETS = (PUBLISHED, *DRAWN)  # Every network claim is judged on these.

_NETWORK_EXPERIMENTS = (
    "recognition",
    "first_steps",
    "resting",
    "global_neuron",
    "global_neuron_noisy",
    "m_adnn",
    "adnn_rest",
    "adnn_k_r",
    "adnn_spectrum",
    "memory",
    "occlusion",
)


def _datasets(experiments: Sequence[str], sets: Sequence[str]) -> dict[str, tuple[str, str]]:
    """The experiment and the set of each dataset, by its name, such as "memory_table1"."""
    return {f"{kind}_{name}": (kind, name) for kind in experiments for name in sets}


def _small_datasets(sets: Sequence[str]) -> dict[str, tuple[str, str]]:
    datasets = _datasets(_NETWORK_EXPERIMENTS, sets)
    return {name: datasets[name] for name in datasets if name not in STUDIES}


# The large datasets are sharded and merged like any study.
STUDIES = _datasets(["recognition", "adnn_rest", "occlusion"], SETS)
STUDIES |= _datasets(["global_neuron_noisy"], [PUBLISHED])
# The others take about as long as starting those two jobs would, so they share a job.
SWEEPS = {
    "families": _small_datasets(DRAWN),
    "bitmaps": _small_datasets([PUBLISHED]) | _datasets(["global_neuron"], ["numerals"]),
}
_NEURONS = (
    "sigmoid",
    "nagumo_sato",
    "bifurcations",
    "fixed_point",
    "neuron_exponents",
    "neuron_orbits",
    "two_state",
)
_EXAMPLES = ("patterns", "orbits", "phases", "named_cues", "refractory_exponents", "occluded_rows")

# Each small job's datasets, and roughly its seconds.
EXPERIMENTS = {
    "neurons": (_NEURONS, 5.0),
    "examples": (_EXAMPLES, 5.0),
    "families": (tuple(SWEEPS["families"]), 20.0),
    "bitmaps": (tuple(SWEEPS["bitmaps"]), 10.0),
}
ON_BITMAPS = ("examples", "bitmaps")  # the small jobs that need the bitmaps
DATASETS = (*STUDIES, *(name for names, _ in EXPERIMENTS.values() for name in names))

TABLE_FILES = ("claims.csv", "table1.csv")
ANIMATION = "frames.gif"
FILM = "frames.json"  # the same frames, for the report's player
# Our figures have letters, and the paper's keep their numbers.
FIGURE_TITLES = {
    "rates": "Figure A",
    "global_neuron": "Figure B",
    "exponents": "Figure C",
    "forerunners": "Figure D",
    "occlusion": "Figure E",
}
FIGURE_TITLES |= {f"fig{number:02}": f"Figure {number}" for number in range(1, 18)}
FIGURE_FILES = (
    *(f"{name}.{extension}" for name in FIGURE_TITLES for extension in ("png", "pdf")),
    ANIMATION,
    FILM,
    "captions.json",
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
    return {dataset: design(kind, name, bitmaps) for dataset, (kind, name) in STUDIES.items()}


def facts(config: PaperConfig) -> dict[str, str]:
    """The patterns and fixed parameters behind every verdict and figure, unless it names others."""
    bitmaps = load_bitmaps(config)
    published = bitmaps[PUBLISHED]
    neuron = config.global_neuron
    folders = {"adachi": config.adachi, "numerals": config.numerals}
    given = [f"{key}: {shareable(folder)}" for key, folder in folders.items() if folder != key]
    return {
        "Patterns": " ".join([published["origin"], bitmaps["numerals"]["origin"], *given]),
        "Cues": (
            "Verdicts rest on the stored patterns and on seeded, unselected cues, never on P5 or "
            f"P6. {cue_note(published['drawn'], *CUES)}"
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
            f"{neuron}, counted from 0 (number {neuron + 1} in the paper's counting), for the "
            "Ideal-M-AdNN on bitmaps. The M-AdNN and the families use the last, 99, as studies do "
            "by default."
        ),
        "Runs": "From the zero start, 2,000 steps measured after 5,000, with seed 0.",
    }
