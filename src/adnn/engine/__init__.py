"""Runs compiled models in vector lanes: orbits, cycles, exponents and counts."""
