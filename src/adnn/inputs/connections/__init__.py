"""A network's weights: from a rule, a user's matrix or a file, and thinned by a graph.

Begin with `forms`, the three ways in which the engine takes weights: low-rank, dense and sparse.
`build.connect` makes them from a run's *settings*, its values of the axes in `build.AXES`.
`matrices` has a user's own matrix, `readers` reads it from a file, and `storage` checks it.

Row i of a matrix holds the inputs of neuron i, and a *link* is a weight that is kept. A *rule*
(`weight_rules`) makes weights from the stored patterns. A *graph* (`graphs`, `tree`) says which
links to keep, and `fit` may then adjust their weights. A *key* seeds random draws, as in
`adnn.base.streams`. Chaos amplifies a weight's last digit, so the order of all arithmetic here is
fixed (`exact`).
"""
