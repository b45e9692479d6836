"""From a model's class to a graph of its equations, their derivative, and the programs of a step.

Read the files in this order:

1. graph.py is the data structure, shapes.py has its nodes' shapes, and operations/ has a record for
   each elementwise operation.
2. trace.py calls the model's methods on the stand-ins for arrays in values.py and matrices.py,
   which arrays.py makes fit together. The result is an `Equations` (equations.py), whose variables
   state.py joins into one vector, and which traits.py sums up for planning. For a flow,
   flows.py makes the step from the derivative.
3. programs.py makes the programs from it. On the way rewrite.py simplifies the graph, derivative.py
   and singularities.py differentiate it, and constants.py takes out what need not be repeated.

The methods `setup`, `connect` and `initial` are not traced. They are *plain*: they run on real
NumPy arrays (setup.py, plain_net.py). faults.py names the user's line in an error of either kind.

Terms:

- A *row* is any array that lies in memory entry by entry, most often a value for each neuron.
- A *program* maps the names of variables to the nodes that give their new values.
- A *tangent* vector is a small change of the state, which the Jacobian carries from step to step.
- A *class* of neurons is a set that stays alike, since they have the same constants, start and
  weights. One place in a row then stands for all its *members*. A difference *within* a class sums
  to zero, so it has a small Jacobian and exponents of its own.
- *Padding* fills a row up to the width of a loop. It repeats the first neuron, and has no members.
"""
