"""Patterns: the built-in sets, users' files, drawn sets and distorted cues."""
