"""Patterns: the built-in sets, reading files, and seeded noise."""
