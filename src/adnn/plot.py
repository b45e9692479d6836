"""Figures from results, as the workflow draws them. docs/figures.md shows each.

Every function takes a Dataset, `at=` to pick a slice and `ax=` to draw on your own axes, and
returns the matplotlib Figure.
"""

from adnn.figures.basins import draw_basins as basins
from adnn.figures.bifurcation import draw_bifurcation as bifurcation
from adnn.figures.branches import draw_branch as branch
from adnn.figures.capacity import draw_capacity as capacity
from adnn.figures.curves import draw_curve as curve
from adnn.figures.maps import draw_map as map
from adnn.figures.matrices import draw_confusion as confusion
from adnn.figures.matrices import draw_retrievals as retrievals
from adnn.figures.matrices import draw_transitions as transitions
from adnn.figures.orbits import draw_distances as distances
from adnn.figures.orbits import draw_energy as energy
from adnn.figures.orbits import draw_raster as raster
from adnn.figures.orbits import draw_series as series
from adnn.figures.overview import draw_overview as overview
from adnn.figures.overview import draw_spread as spread
from adnn.figures.patterns import draw_patterns as patterns
from adnn.figures.phase import draw_phase as phase
from adnn.figures.points import draw_pairs as pairs
from adnn.figures.points import draw_scatter as scatter
from adnn.figures.search import draw_search as search
from adnn.figures.spectra import draw_spectrum as spectrum
from adnn.figures.switching import draw_switching as switching

__all__ = [
    "basins",
    "bifurcation",
    "branch",
    "capacity",
    "confusion",
    "curve",
    "distances",
    "energy",
    "map",
    "overview",
    "pairs",
    "patterns",
    "phase",
    "raster",
    "retrievals",
    "scatter",
    "search",
    "series",
    "spectrum",
    "spread",
    "switching",
    "transitions",
]
