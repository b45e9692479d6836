"""Associative memory: stored patterns, cues, baselines, and the test of recognition.

Each of `keys.py`, `resolve.py`, `spec.py`, `design.py`, `layout.py` and `merge.py` adds patterns to
the module of that name in `study/` or `study/store/`. Begin with `stimuli.py`, then `draws.py`,
which makes what a run is shown, and `recognition.py`, which judges the run.

stimulus   What can be shown, before any distortion: a stored pattern, the user's distorted copy
           of one, an untrained pattern, or rest.
cue        The pixels that one run is shown: a stimulus after `shift`, `mix`, `occlusion` and
           `noise`. The user's distorted copies are also the stimuli of the kind "cue".
target     The stored pattern that a stimulus stands for. An untrained pattern and rest have none.
set        The patterns that one network stores.
family     Where the sets come from. "fixed" is one set for all trials. With "random", "table1" or
           "table1-bitmaps", each trial draws its own.
levels     The numbers that shape a run's set and cue: those four distortions, and the `density`
           and `correlation` of random sets.
bits       A pattern's pixels as hexadecimal text, which JSON can hold.

A set's patterns come in three orders. Results have them as the study *lists* them. They are drawn
and hashed *by name*, so that reordering a list changes no result. The *model's order* is by name
for a built-in network, and as listed for a user's model, whose code can tell the order.
"""
