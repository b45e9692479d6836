"""The config, and the functions that users call from Python.

Begin with `sweeping.py`, whose `sweep` runs a whole study in memory by the same steps as the
workflow. Every entry point that takes a study's keys gets its Study from `config.py`, so Python and
config.yaml accept the same keys and give the same errors.

`network.py` gives single runs, `searching.py` looks for the best parameters, and `replaying.py`
computes the orbit behind a *record*, which is one run selected from a Dataset of results.
"""
