"""Finding the cycles of a `System`, and following them as its parameters change.

periodic_orbits.py searches for cycles, continuation.py follows one along a parameter, and
bifurcation_curve.py follows one of its bifurcations along two. All three solve the equations of
shooting.py, and describe a cycle by spectra.py and datasets.py. The last two walk along a curve of
solutions with arclength.py, in the coordinates of coordinates.py.

- A *cycle* is an array (phase, component) of states, each of which the map takes to the next. A
  flow's equilibrium counts as a cycle with one phase.
- A cycle's *defects* are by how much its states miss those that should follow them.
- A *branch* is a curve of cycles along one parameter.
"""
