"""Runs a compiled model for many parameter values at once, and measures each orbit.

`runs.py` holds what the engine is given and what it returns. It has three entry points.
`measurement.py` gives exponents, statistics and proposed periods, and keeps no trajectory.
`orbit.py` yields trajectories. `system.py` steps and differentiates single states.

To follow a measurement, begin with `measurement.py` and `window.py`. `packing.py` works out each
run's constants, and `workspace.py` puts runs into SIMD lanes. `scheduler.py` has the model's kernel
step all lanes, `stops.py` decides what each run does next, and `skipping.py` says when the rest of
a run may be skipped. `following.py` and `averages.py` take the further steps by which
`adnn.measures.labels` checks a label. These loops are compiled by numba, once for all models, and
`jit.py` says what that asks of their code.

`signatures.py` and `aperiodic_signatures.py` give the numbers that tell attractors apart.

A flow is stepped like any map. `step_errors.py` and `escapes.py` serve the check of its step, and
`returns.py` and `maxima.py` the search for its limit cycles. `events.py` finds events in any model.
`interpolation.py` gives them the values between the steps.

The course of a run:

- The *window* is the steps that are measured, and the *transient* is those before it.
- The *warm-up* is the end of the transient, in which tangent vectors find their directions.
- A *mark* is a step of the window at which the growth so far is noted.
- A *stop* is a step after which the kernel returns, so that the engine can attend to one run.
- An *anchor* is a copy of an earlier state. The state *recurs* when it comes back to one.
- A *lap* is one trip round a cycle, or several round a very short one. A *phase* is a step of it.
- A *rest* is a time in which a run on a cycle just steps, since its laps could not be skipped.

What is computed:

- A *class* is a set of neurons that stay exactly alike, so that one stands for all its *members*.
  The index `c` counts classes, or else the entries of a variable that is not over the neurons. A
  model with such a variable has a class for each neuron.
- A *direction* is whatever has a Lyapunov exponent: a tangent vector, which has one entry per
  class, or a difference *within* a class. Its *growth* is the factor by which it has lengthened,
  or that factor's logarithm. It has *collapsed* when only rounding is left of it.
- A variable's *size* is the largest absolute value among its entries.
- A *frame* is the output at one step, thresholded to black and white.

Where it is kept (`adnn.compiler.llvm.memory_map` has the details):

- A *lane* is one position in a SIMD vector. It holds one run, and `lane` is always its index.
- A *cell* is one float for each lane, and a *row* is one cell for each class.
- The *pool* holds each run's constants and state while it is in no lane.
- The kernel reports on each step in a *record*. The *tape* holds the latest records.
- The *trail* holds the states of the latest steps, for the checks that read every one.
"""

# Stored with results. It goes up when the order of operations changes, and chaotic orbits with it.
VERSION = 2
