"""Runs compiled models in vector lanes: orbits, cycles, exponents and counts."""

# Stored with results. It goes up when the order of operations changes, and chaotic orbits with it.
VERSION = 2
