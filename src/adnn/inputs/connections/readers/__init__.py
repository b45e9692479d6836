"""Matrices from files: square tables, lists of links and arrays."""
