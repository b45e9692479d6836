"""From Datasets to figures. Nothing here simulates.

Begin with spectra.py, a short figure that takes the usual three steps. `select` (selection.py) cuts
out the runs to show, `reduce_runs` (reduction.py) turns them into one number per point, and a
`PanelGrid` (panels.py) lays out the panels, the legend and the notes. `adnn.plot` exports each
`draw_<name>` that is a whole figure as `<name>`.

The workflow must know a study's figures before it has any results, so arguments.py, defaults.py and
keys.py name and check them without matplotlib or xarray. from_files.py then draws and saves them.
style.py, text.py, fonts.py, scales.py and marks.py hold what all figures share, the paper's too.

Terms:

- `at` is the user's slice of a result, such as `{"k_r": 0.9, "kind": "stored"}`.
- A swept axis is *shown* if the figure draws along it. Any other is *held* at one value, or, if it
  sets an initial state, *pooled*: its runs count as further trials.
- A *value* is what a figure draws. It is a variable of the result, or a *rate*: a share of the runs
  at a point, such as `chaotic` or `ideal`.
- A *group* is the stimuli whose runs are taken together: those of one kind, or a single one.
- The *baselines* are the nearest-pattern rule and a Hopfield network, given the same cues.
- A *note* is a sentence that stands under the figure and ends its caption. "" is no note.
- A *look* is a dict of matplotlib's options for a line or a marker.
"""
