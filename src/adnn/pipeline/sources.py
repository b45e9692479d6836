"""The code behind each stage. An edit reruns its stage and those downstream, and no other."""

from adnn.fingerprint import source_digest

_ANALYSIS = ("analysis",)
_ORBITS = ("study/assemble.py", "store/schema.py", "store/netcdf.py", "study/grid.py")

SOURCES = {
    "simulate": (
        *("dynamics", "models", "patterns/streams.py", "patterns/table1.py"),
        *("study/spec.py", "study/draws.py", "measures/outcomes.py", "study/simulate.py"),
        "pipeline/shard_file.py",
    ),
    "merge": _ORBITS,
    "trajectories": _ORBITS,
    "bifurcation": (*_ORBITS, "protocols/bifurcation.py"),
    "switching": (*_ORBITS, "protocols/switching.py"),
    "tables": _ANALYSIS,
    "figures": (*_ANALYSIS, "figures"),
    "experiments": (
        *(*_ORBITS, "study/sweep.py", "study/resolve.py", "study/config.py"),
        *("network.py", "neurons.py", "paper/bitmaps.py", "paper/experiments"),
    ),
    "claims": (*_ANALYSIS, "paper/claims"),
    "plates": (*_ANALYSIS, "figures", "paper/plates", "pipeline/stages/figures.py"),
    "report": ("report",),
}


def stage_digest(stage: str) -> str:
    return source_digest(*SOURCES[stage], f"pipeline/stages/{stage}.py")
