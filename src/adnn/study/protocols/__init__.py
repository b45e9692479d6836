"""Runs whose input changes on the way: schedules of cues, and parameters swept in turn."""
