"""A study: its config, its grid of runs, simulating them, and the Dataset of results."""
