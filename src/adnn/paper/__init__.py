"""Qin and Oommen's paper: its experiments, its figures, and verdicts on its claims."""
