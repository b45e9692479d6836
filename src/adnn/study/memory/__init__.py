"""Associative memory: stored patterns, cues, baselines, and the test of recognition."""
