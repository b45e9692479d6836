"""Proving each run's period and regime, after the engine's fast pass has proposed them.

Whatever that pass has not shown beyond doubt is checked with the Jacobian, or by running on.
`cycles.py` checks the runs that seem to have a period, with `multipliers.py`. `running_on.py`
labels the others, with `steadiness.py`. For a flow, `cycles.py` finds only the equilibria, and
`limit_cycles.py` the rest. docs/regimes.md states the rules.

- An exponent is *clear* if it has surely not the other sign: see `exponent_error.Estimate`.
- A cycle's *multipliers* are the eigenvalues of the Jacobian of one trip round it. It *repels* if
  one lies outside the unit circle.
- To *run on* is to go on after the window, each time for as long as has been measured so far.

Each run is judged by its own numbers alone, so no label depends on its neighbours or the threads.
"""

DOUBLINGS = 4  # A run is followed for up to 2 ** 4 = 16 windows in all.
