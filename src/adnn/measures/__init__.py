"""What is derived from the exponents, periods and orbits of runs.

measuring.py has the engine measure some runs, and then labels/ check each one's period and regime
(regimes.py). exponent_error.py says how well an exponent is known, and step_check.py whether a
flow's step is small enough. events.py gives the statistics of a model's events.

For the optional measures, begin with record.py, which says what a built-in one declares. built_in/
has a file for each, and catalogue.py finds them. user.py calls users' own measures, and returned.py
reads what they return. variables.py describes the variables of both kinds. usual_quantity.py says
which number stands for a whole state. covariant_vectors.py has its compiled loops in ginelli.py.
bifurcations/ finds the cycles of a System, and follows them through its parameters.

- A *measure* is what a study can list under `measures`.
- A *quantity* is a variable of runs.nc that a built-in measure gives.
- A *regime* is a run's label, such as periodic or chaotic.
- A run's *signature* is a few averages over its attractor, which do not depend on where on it the
  run is. They tell attractors apart.
"""
