"""Qin and Oommen's paper: its experiments, its figures, and verdicts on its claims.

Begin with `contents`, which lists all that `paper: true` builds. `designs` and `experiments` make
the datasets. `claims` and `figures` read only those, mostly through `evidence`.

An *experiment* on whole networks is a study, and its *design* is that study's keys. It is run on
three *sets* of stored patterns, and gives a dataset for each. The *published set* is the paper's
own four. The other two are *families*, `table1` and `table1-bitmaps`, in which each trial draws
four patterns that resemble each other as the paper's do. The *bitmaps* are the fixed patterns of
the paper's Figure 8. The *forerunners* are the two earlier networks, the AdNN and the M-AdNN.
"""
