"""A study: every run of some models over a grid of parameters, starts and trials.

Begin with `spec.py`, and then follow a study on its way to the engine:

    keys.py, resolve.py   The config's keys are read and checked, which gives a Study (spec.py).
    design.py, grid.py    The Study gives a Design and a Box for each variant and size.
    batches.py            A box is cut into batches, and wiring.py makes their engine.Runs.
    simulate.py           The engine measures each batch.
    datasets.py, store/   The measures become a Dataset or a file.

`protocols/` runs schedules and bifurcation diagrams on the same designs and boxes.

The terms are best shown on this study, in which `lag` is a whole number and `a` is real:

    {variant: [models.py:A, models.py:B], lag: [1, 2], a: [0.1, 0.2, 0.3], trials: 2}

design    What all runs of one variant at one size share, such as the model's class, the seed and
          the number of steps. This study has two designs.
box       Every combination of some values of a design's axes and of some trials. The whole box of
          A has 2 x 3 x 2 = 12 runs. A job simulates a whole box, or a smaller one cut from it.
place     A run's number within its box, counted with the trial changing fastest. The run with
          lag = 2, a = 0.3 and trial 0 has the place 6 + 4 + 0 = 10.
input     A trial together with what is stored and shown in it. With no patterns it is only the
          trial, so this box has two inputs.
form      One value of each parameter that is a whole number or a name. These shape the equations,
          so each form is traced and compiled by itself. A has two forms.
setting   One value of each axis that all runs of a batch must share: the form, the connections and
          the kind of start. Real parameters are *per-run axes*, which can differ within a batch.
batch     The runs that the engine is given in one call. They have one setting, and identical runs
          are in it only once. If A draws nothing at random, the six runs with lag = 1 are a batch
          of three.
code      An axis's value as a box holds it. A number is its own code. The code of a matrix or a
          stimulus is JSON that tells its content, so a file that is edited gives another value.
plain     A *plain study* has no stored patterns. A model's *plain methods* are `setup`, `connect`
          and `initial`, which run on plain NumPy and are not traced.

`memory/` adds stored patterns, by subclasses of Study and Design. Of the modules that lie directly
in this package, only `datasets.py` imports it. The others do know that a run may have patterns:
they read their number from `Design.size`, which gives 0 without them, and they pass on the `Cues`
that a design gives, which are then None. They also estimate what patterns cost, and refuse what
needs patterns in a study that has none. Only `memory/` knows how patterns and cues are made, and
whether a run has recognised its cue.
"""
