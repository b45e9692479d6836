"""Patterns and weights, made or read from files."""
