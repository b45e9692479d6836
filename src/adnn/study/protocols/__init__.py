"""Runs whose input changes on the way: schedules of cues, and bifurcation diagrams.

These two are the *protocols*, whose `kind` is "switching" or "bifurcation". docs/protocols.md
describes them for users. Each goes through the same steps:

1. keys.py and checks.py read and check what the config says.
2. substudies.py chooses the runs, and units.py cuts them into units. Begin reading there.
3. compute.py hands a unit to schedules.py or diagrams.py, which simulate it. diagram_points.py
   chooses the moments that a diagram shows.
4. assembling.py hands all results to switching_dataset.py or diagram_dataset.py, which join them.

Designs, boxes and places are defined in `adnn.study`. The terms of this package are:

- A *unit* is a piece of work that can be computed by itself, and its result is a *part*.
- A *segment* is a stretch of a schedule that shows one stimulus. The network should *lock* onto a
  stored pattern that the stimulus stands for, and otherwise *release*: return to chaos. judging.py
  defines both.
- A *frame* is the thresholded output at one step.
- A *trace* is a quantity at every step of a schedule. Only trial 0 has traces.
- A diagram *carries* the state if each value of its axis starts where the one before it ended. Such
  a sequence of runs is a *chain*. carrying.py *nudges* the state between its values.
"""
