"""What is derived from the counts and orbits of runs, and the baselines beside them."""
